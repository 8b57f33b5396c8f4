/* A run's attacks on texts. Each sees the weights of the moment, and its texts serve for one step,
 * so a run resumes without having stored any. */
#pragma once

#include "train/run.h"

#define ATTACKING_VALIDATION "attacking the validation rows"

/* Of the batch that starts at `first` in this epoch's order, attacks the share that is due, if any.
 * Appends the successes, whose ids live in r->memory. */
bool attack_batch_texts(run *r, const char *what, size_t first, size_t count, example_array *found,
                        error *err);

/* On the same sample of the validation rows every time. */
bool attack_validation_texts(run *r, double *accuracy, error *err);
