/* One post-norm encoder layer, forward beside backward. */
#pragma once

#include "models/roberta/batch.h"
#include "nn/attention.h"

/* LayerNorm(dropout(linear(input)) + residual) */
typedef struct {
    tensor input, sum;
    const float *keep;
} sublayer_trace;

/* What the forward pass leaves for the backward one. */
typedef struct {
    tensor x;      /* the input */
    tensor asking; /* its rows that made queries */
    attention attention;
    sublayer_trace mix, down;
    tensor attended;
    float *before_activation;
    bool narrow;
} layer_trace;

/* `spread` gives each token's row of x, or is nullptr if that is its own. With `narrow`, the result
 * has only the rows that are read out. */
tensor layer_forward(pass *p, const encoder_config *c, const encoder_layer *l, const batch *b,
                     tensor x, const size_t *spread, bool narrow, layer_trace *t);

/* Of a forward pass without `spread`. */
tensor layer_backward(pass *p, const encoder_layer *l, const batch *b, const layer_trace *t,
                      tensor dy);
