/* Matrix products within a pass. Each does nothing once the pass has failed. */
#pragma once

#include "kernels/gemm.h"
#include "nn/tensor.h"

/* x wᵀ */
void multiply_packed(pass *p, tensor x, const packed_matrix *w, const epilogue *out);

/* x wᵀ and x w, in fp32, for a w that is used once. */
void multiply_by_transpose(pass *p, tensor x, tensor w, const epilogue *out);
void multiply(pass *p, tensor x, tensor w, const epilogue *out);
