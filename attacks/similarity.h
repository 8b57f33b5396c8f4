/* How alike candidates are to the text that they come from, by a sentence encoder. */
#pragma once

#include "attacks/attempt.h"

typedef struct {
    float cosine;  /* the least, of the embedder's vectors */
    size_t window; /* words around the change; a text with fewer is not checked. 0 for all */
    bool against_previous; /* and not against the original */
} sentence_constraint;

/* Drops the candidates for `word` that break the recipe's sentence constraint. The rest keep their
 * order, and get their similarity. */
bool keep_similar(attempt *a, size_t word, candidate_array *candidates, error *err);

/* Of one or more that keep_similar has kept; the first of equals. nullptr on failure. */
const candidate *most_similar(attempt *a, size_t word, candidate *candidates, size_t count,
                              error *err);

/* Of two sentence vectors, which have unit length. Exactly 1 for equal ones. */
float vector_cosine(const float *a, const float *b, size_t width);
