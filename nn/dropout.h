/* Dropout, as a mask that is drawn once and applied both forward and backward. */
#pragma once

#include "nn/tensor.h"

/* `count` factors: 0 with probability `rate`, else 1 / (1 - rate). nullptr when nothing is dropped.
 * They follow the `omitted` factors of the examples that come before the pass's own. */
const float *dropout_draw(pass *p, float rate, size_t omitted, size_t count);

/* x ∘ keep + residual, where either may be nullptr. With neither it is x itself. */
tensor dropout_apply(pass *p, tensor x, const float *keep, const float *residual);
