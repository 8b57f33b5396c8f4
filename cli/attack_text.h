/* buckler attack, with a recipe for texts. */
#pragma once

#include "buckler.h"
#include "cli/models.h"

/* The spelling of --output that makes it a CSV whatever its name. */
#define LOG_TO_CSV "log-to-csv"

#define BAE_MLM BUCKLER_DEFAULT_BAE_MLM

extern const flag flag_offset, flag_successes, flag_summary;
extern const flag flag_min_confidence, flag_query_budget, flag_synonyms, flag_stop_words,
    flag_embedder;
extern const flag_group text_attack_flags, word_bug_flags, adaptive_flags;

/* All but the target. It borrows the models. */
buckler_attack_options read_attack_options(const options *o, const char *recipe, const models *m);

bool attack_texts(const options *o, buckler_recipe recipe, error *err);

void note_departure(const char *recipe, const char *departure);
