/* The tables that dispatch chooses from. Using one that the CPU lacks is a crash. */
#pragma once

#include "kernels/kernels.h"

extern const kernel_set kernels_scalar, kernels_avx2, kernels_avx2_zen, kernels_avx512,
    kernels_avx512_zen, kernels_neon;

/* OpenBLAS's sgemm in the shape of our own kernels. */
extern const gemm_kernel gemm_blas;

/* Unpacked rows, [rows, depth], for the kernels that want nothing else. */
void pack_plain(const row_block *block, size_t padded_rows, float *out);
