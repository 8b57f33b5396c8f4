/* y = (x - mean) / √(variance + epsilon) x gain + bias, along each row. */
#pragma once

#include "nn/tensor.h"

typedef struct {
    const float *gain, *bias;
    float epsilon;
    float *gain_gradient, *bias_gradient; /* nullptr unless it is being trained */
} layer_norm;

tensor layer_norm_forward(pass *p, const layer_norm *l, tensor x);
tensor layer_norm_backward(pass *p, const layer_norm *l, tensor x, tensor dy);
