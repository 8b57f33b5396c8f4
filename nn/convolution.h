/* A convolution with ReLU and an optional pool, by Toom and Cook's method (see Lavin and Gray,
 * 2016). Three outputs take taps + 2 matrix products, where the definition takes 3 x taps:
 *
 *     y = Aᵀ [(B x) (G w)ᵀ]
 *
 * G evaluates the taps, as a polynomial, at taps + 2 points, and each point has one product. The
 * identity is exact. In fp32, seven taps round about ten times as coarsely as the definition. */
#pragma once

#include "nn/linear.h"
#include "nn/triples.h"

enum { MOST_TAPS = 7, MOST_POINTS = MOST_TAPS + TRIPLE - 1 };

/* One row for each point. */
typedef float point_matrix[MOST_POINTS][MOST_POINTS];

typedef struct {
    linear taps; /* its weight is [outputs, tap x inputs], and is never packed itself */
    size_t points, inputs, outputs;
    bool pooled;
    point_matrix a, b, g;
    packed_matrix forward[MOST_POINTS], backward[MOST_POINTS]; /* G w, and its transpose */
} convolution;

/* Call it once `taps` is bound. There are 3 or 7 of them. The packed weights are in `memory`. */
bool convolution_init(convolution *l, size_t taps, bool pooled, const kernel_set *kernels,
                      arena *memory, error *err);

/* Needed before the first use, and whenever the weights have changed. */
void convolution_refresh(pass *p, convolution *l);

triples convolution_forward(pass *p, const convolution *l, feature_map x);

/* Adds to dx. */
void convolution_backward(pass *p, const convolution *l, const triples *t, tensor dy, tensor dx);
