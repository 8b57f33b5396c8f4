/* act(x + bias), where no product is there to apply it. */
#pragma once

#include "nn/tensor.h"

/* If the pass is recording, *before gets x + bias. */
tensor activation_forward(pass *p, activation act, tensor x, const float *bias, float **before);
tensor activation_backward(pass *p, activation act, const float *before, tensor dy);
