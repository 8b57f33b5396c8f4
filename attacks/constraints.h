/* Constraints: which words may change, and which candidates may stand. No word changes twice. */
#pragma once

#include "attacks/similarity.h"

/* Whatever is zero does not apply, except for the stop words. */
typedef struct {
    stop_list stop_list;
    size_t shortest_word; /* characters */
    float word_cosine;
    bool same_part_of_speech; /* a noun may become a verb, and a verb a noun */
    size_t edit_distance;     /* Levenshtein's, from the original, in characters */
    sentence_constraint sentence;
} constraints;

bool word_may_change(const attempt *a, size_t word);

/* Drops the candidates for `word` that break a constraint. The rest keep their order. */
bool apply_constraints(attempt *a, size_t word, candidate_array *candidates, error *err);
