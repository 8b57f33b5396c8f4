/* The flags of a recipe for texts, and the models and options that follow from them. attack, train,
 * eval and serve share these. */
#pragma once

#include "cli/models.h"

extern const flag flag_target, flag_min_confidence, flag_query_budget, flag_synonyms,
    flag_stop_words, flag_embedder, flag_offset, flag_successes, flag_summary;
extern const flag_group text_attack_flags, word_bug_flags, adaptive_flags;

/* --embedder, or nullptr if it is none. */
const char *embedder_name(const options *o);

/* Those that the recipe needs and *m lacks: --embedder, and the masked LM of that name. */
bool open_recipe_models(models *m, const options *o, buckler_recipe recipe, const char *mlm,
                        error *err);

/* All but the target. It borrows the models. */
buckler_attack_options read_attack_options(const options *o, const char *recipe, const models *m);

void note_departure(const char *recipe, const char *departure);
