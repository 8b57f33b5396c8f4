/* Char-CNN's first convolution, with ReLU and a pool. Its input has few channels, as a table's has,
 * or few that are not zero, as one-hot characters have. */
#pragma once

#include "nn/sparse_convolution.h"

typedef struct {
    size_t taps, inputs, outputs;
    const float *weight; /* [tap x inputs, outputs] */
    const float *bias;
    float *weight_gradient, *bias_gradient; /* nullptr unless it is being trained */
    banded_table table, transposed;         /* the second only if it is being trained */
} input_convolution;

/* Call it once the weights are bound. The tables are in `memory`. */
bool input_convolution_init(input_convolution *l, arena *memory, error *err);

/* As convolution_refresh. */
void input_convolution_refresh(pass *p, input_convolution *l);

triples input_convolution_forward(pass *p, const input_convolution *l, feature_map x);

/* Adds to dx, unless its data is nullptr. */
void input_convolution_backward(pass *p, const input_convolution *l, const triples *t, tensor dy,
                                tensor dx);
