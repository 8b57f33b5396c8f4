/* Teaching a detector from the files of a command line. */
#pragma once

#include "cli/eval/corpus.h"

extern const flag flag_training_set, flag_word_vectors;

/* Fails if the method needs --train, and neither that nor a guard is given. */
bool check_training_set(const options *o, const buckler_method *method, error *err);

/* m->detector learns from --train and --vectors. */
bool teach_training_set(const options *o, const models *m, error *err);

bool teach_attacks(buckler_detector *d, const eval_corpus *c, const fooling_pair *pairs,
                   size_t count, error *err);
