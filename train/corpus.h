/* A run's examples: encoded once, split, and shuffled anew for each epoch. */
#pragma once

#include "models/trainable.h"

typedef struct {
    const example *items;
    size_t count;
} example_list;

typedef struct {
    example_list training, validation, test;
    uint64_t hash;
    double chance_loss; /* the cross-entropy of always answering with the classes' frequencies */
} corpus;

/* All that it holds is in `memory`. */
bool corpus_build(corpus *c, const trainable *model, labelled_texts training, labelled_texts test,
                  double validation_share, rng *random, arena *memory, error *err);

/* Fills `shuffled`, [list.count]. */
void shuffle_examples(example_list list, rng *random, example *shuffled);
