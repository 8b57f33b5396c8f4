/* A convolution with ReLU and a pool, for inputs that are mostly zero, such as one-hot characters.
 * Each output is a weighted sum of the few rows of the weight that its window picks. */
#pragma once

#include "nn/triples.h"

typedef struct {
    size_t taps, inputs, outputs;
    const float *weight; /* [tap x inputs, outputs] */
    const float *bias;
    float *weight_gradient, *bias_gradient; /* nullptr unless it is being trained */
} sparse_convolution;

triples sparse_convolution_forward(pass *p, const sparse_convolution *l, feature_map x);

/* Adds to dx, unless its data is nullptr. */
void sparse_convolution_backward(pass *p, const sparse_convolution *l, const triples *t, tensor dy,
                                 tensor dx);
