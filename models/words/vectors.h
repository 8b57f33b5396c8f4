/* Word vectors for a new model to start from, scaled to unit length as TextAttack's are. */
#pragma once

#include "io/word_vectors.h"
#include "text/word_list.h"

/* A zeroed one has none. */
typedef struct {
    float **by_id; /* nullptr for a word that has no vector */
    size_t words, width;
    uint64_t hash;
} word_vectors;

/* Of words that differ only in case, the first counts. While the list has fewer than `most_words`,
 * it gains the file's words, whose commonest come first. The vectors live in `memory`. */
bool word_vectors_load(word_vectors *v, const char *path, word_list *list, size_t most_words,
                       arena *memory, error *err);

/* Overwrites those rows of `table`, [words, width], that have a vector. */
void word_vectors_apply(const word_vectors *v, float *table);
