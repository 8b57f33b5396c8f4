/* Matrix products within a pass. Each does nothing once the pass has failed. */
#pragma once

#include "kernels/gemm.h"
#include "nn/tensor.h"

/* x wᵀ */
void multiply_packed(pass *p, tensor x, const packed_matrix *w, const epilogue *out);

/* For a w that is used once, and so not worth quantizing to int8: x wᵀ and x w. */
void multiply_by_transpose(pass *p, tensor x, tensor w, const epilogue *out);
void multiply(pass *p, tensor x, tensor w, const epilogue *out);

/* A weight's gradient: sums += dᵀ x, where the rows of `sums` are `stride` apart. */
void add_outer_products(pass *p, tensor d, tensor x, float *sums, size_t stride);
