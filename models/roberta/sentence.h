/* The sentence-vector head: the mean of a text's final states, at unit length. */
#pragma once

#include "models/roberta/encoder.h"

/* Fills `vectors`, [count, width]. */
bool sentence_vectors(encoder *e, precision p, const str *texts, size_t count, float *vectors,
                      error *err);
