/* Every kernel, for the instruction set whose vocabulary has just been defined. */
#pragma once

#include "kernels/descent.h"
#include "kernels/simd/attention.h"
#include "kernels/simd/gemm_fp32.h"
#include "kernels/simd/gemm_int8.h"
#include "kernels/simd/rowwise.h"
#include "kernels/simd/sequence.h"
#include "kernels/simd/sparse.h"

#define SIMD_KERNELS(set_name, fp32, bf16)          \
    {                                               \
        .name = (set_name),                         \
        .gemm = {&(fp32), &gemm_int8, (bf16)},      \
        .probing = PRECISION_INT8,                  \
        .finish = finish,                           \
        .activation_backward = activation_backward, \
        .attention = attention,                     \
        .attention_backward = attention_backward,   \
        .layer_norm = layer_norm,                   \
        .layer_norm_backward = layer_norm_backward, \
        .softmax = softmax,                         \
        .mix = mix,                                 \
        .list_terms = list_terms,                   \
        .add_terms = add_terms,                     \
        .sum_squares = sum_squares,                 \
        .descend = descend,                         \
        .window_peaks = window_peaks,               \
        .lstm = lstm,                               \
        .lstm_backward = lstm_backward,             \
    }
