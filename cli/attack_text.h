/* buckler attack, with a recipe for texts. */
#pragma once

#include "buckler.h"
#include "cli/options.h"

/* The spelling of --output that makes it a CSV whatever its name. */
#define LOG_TO_CSV "log-to-csv"

extern const flag flag_offset, flag_summary;
extern const flag_group text_attack_flags, word_bug_flags, adaptive_flags;

bool attack_texts(const options *o, buckler_recipe recipe, error *err);
