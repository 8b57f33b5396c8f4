/* A run's examples: encoded once, split, and shuffled anew for each epoch. */
#pragma once

#include "models/trainable.h"

typedef struct {
    example_list training, validation, test;
    const str *training_texts, *validation_texts; /* those examples'; nullptr for a masked LM */
    uint64_t hash;
} corpus;

/* All that it holds is in `memory`. */
bool corpus_build(corpus *c, const trainable *model, labelled_texts training, labelled_texts test,
                  double validation_share, rng *random, arena *memory, error *err);

/* The least mean cross-entropy that an answer can have on these examples if it ignores the input:
 * the entropy of their labels. `room` is [classes]. */
double label_entropy(example_list list, size_t classes, double *room);

/* Fills `shuffled`, and `order` with each one's place in the list. Both are [list.count]. */
void shuffle_examples(example_list list, rng *random, example *shuffled, size_t *order);
