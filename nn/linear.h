/* y = act(x wᵀ + bias) + residual */
#pragma once

#include "io/checkpoint.h"
#include "kernels/gemm.h"
#include "nn/tensor.h"

typedef struct {
    const stored_tensor *weight; /* [outputs, inputs] */
    const float *bias;           /* [outputs] */
    activation act;
    bool always_fp32; /* for the small layers, where int8 would cost accuracy and save nothing */
    packed_matrix packed[PRECISION_COUNT];
    float *weight_gradient, *bias_gradient; /* nullptr unless it is being trained */
} linear;

/* Of a layer that is being trained. */
static inline tensor linear_weights(const linear *l)
{
    return (tensor){(float *)l->weight->data, l->weight->shape[0], l->weight->shape[1]};
}

typedef ARRAY(linear *) linear_list;

/* Packs into `memory` those layers that are not yet ready for precision p. The checkpoint's pages
 * are dropped as they are used, so only the packed copy stays resident. */
bool linear_prepare(const linear_list *list, runtime *r, precision p, arena *memory, error *err);

/* `residual` is [x.rows, outputs], or nullptr. */
tensor linear_forward(pass *p, const linear *l, tensor x, const float *residual);

/* For a layer with an activation. If the pass is recording, *before gets that one's input. */
tensor linear_activate(pass *p, const linear *l, tensor x, float **before);

/* dx + `addend`, which may be nullptr. `before` is linear_activate's, or nullptr without an
 * activation. The weights must be parameters. */
tensor linear_backward(pass *p, const linear *l, tensor x, const float *before, tensor dy,
                       const float *addend);
