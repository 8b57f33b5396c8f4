/* A convolution with ReLU and an optional pool. Each window goes the cheaper of two ways, by how
 * many of its own values are zero, so its result does not depend on the others. */
#pragma once

#include "nn/sparse_convolution.h"
#include "nn/toom_cook.h"

typedef struct {
    linear taps; /* its weight is [outputs, tap x inputs], and is never packed itself */
    bool pooled;
    toom_cook dense;
    banded_table by_input, by_output; /* the second only if it is being trained */
} convolution;

/* Call it once `taps` is bound. There are 3 or 7 of them. The packed weights are in `memory`. */
bool convolution_init(convolution *l, size_t taps, bool pooled, const kernel_set *kernels,
                      arena *memory, error *err);

/* Needed before the first use, and whenever the weights have changed. It refuses stored ones that
 * are not finite, which a product that skips zeros could miss. */
void convolution_refresh(pass *p, convolution *l);

triples convolution_forward(pass *p, const convolution *l, feature_map x);

/* Adds to dx. */
void convolution_backward(pass *p, const convolution *l, const triples *t, tensor dy, tensor dx);
