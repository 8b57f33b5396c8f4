/* What Char-CNN's convolutions share. Each works out three neighbouring positions at a time, from
 * one window of taps + 2 rows. Then come the bias, ReLU and, in a pooled layer, the maximum of the
 * three. */
#pragma once

#include "nn/sparse.h"
#include "nn/windows.h"

enum { TRIPLE = 3 };

typedef struct {
    feature_map x, y;
    windows windows;
    bool pooled;
    uint8_t *winners; /* [distinct, channels]: which of the three a recording pool chose */
} triples;

static inline size_t triple_taps(const triples *t)
{
    return t->windows.size - (TRIPLE - 1);
}

/* The rows of x that a position reads, one for each tap. Each window has TRIPLE positions. */
static inline const size_t *triple_reads(const triples *t, size_t position)
{
    return t->windows.members + position / TRIPLE * t->windows.size + position % TRIPLE;
}

/* Finds the windows, and makes room for y. */
triples triples_plan(pass *p, feature_map x, size_t taps, bool pooled, size_t channels);

/* Fills in y for one window, from its `sums`, [TRIPLE, channels]. */
void triple_finish(const triples *t, size_t window, const float *sums, const float *bias);

/* The gradient of those sums. Of equal values in a pool, the first gets it. */
void triple_backward(const triples *t, size_t window, tensor dy, float *d_sums);

/* The same for every window at once, with a row for each position. */
sparse_rows triples_backward_sparse(pass *p, const triples *t, tensor dy);
