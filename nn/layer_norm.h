/* y = (x - mean) / √(variance + epsilon) x gain + bias, along each row. */
#pragma once

#include "nn/tensor.h"

typedef struct {
    const float *gain, *bias;
    float epsilon;
} layer_norm;

tensor layer_norm_forward(pass *p, const layer_norm *l, tensor x);
