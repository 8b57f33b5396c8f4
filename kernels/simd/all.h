/* Every kernel, for the instruction set whose vocabulary has just been defined. */
#pragma once

#include "kernels/simd/attention.h"
#include "kernels/simd/gemm_fp32.h"
#include "kernels/simd/gemm_int8.h"
#include "kernels/simd/rowwise.h"

#define SIMD_KERNELS(name, fp32)                                            \
    {                                                                       \
        name, {&(fp32), &gemm_int8}, finish, attention, layer_norm, softmax \
    }
