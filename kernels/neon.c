/* NEON with the dot product: 32 registers of 4 floats. Its bytes are signed on both sides. */
#include <arm_neon.h>

enum { LANES = 4, PANEL_VECTORS = 4, SLICE_BYTES = 24 << 10, ACTIVATION_ZERO = 0 };

#include "kernels/simd/vector.h"

INLINE vec vec_fma(vec a, vec b, vec c)
{
    return vfmaq_f32(c, a, b);
}

INLINE vec vec_accumulate(vec sum, vec a, vec b)
{
    return vec_fma(a, b, sum);
}

INLINE vec vec_max(vec a, vec b)
{
    return vmaxq_f32(a, b);
}

INLINE vec vec_min(vec a, vec b)
{
    return vminq_f32(a, b);
}

INLINE float vec_sum(vec v)
{
    return vaddvq_f32(v);
}

INLINE float vec_peak(vec v)
{
    return vmaxvq_f32(v);
}

INLINE uint32_t vec_marks(ivec holds)
{
    return (uint32_t)vaddvq_s32(holds & (1 << lane_numbers()));
}

INLINE void dot_add(ivec sums[PANEL_VECTORS], ivec x, const ivec w[PANEL_VECTORS])
{
    EACH_VECTOR (j)
        sums[j] = vdotq_s32(sums[j], (int8x16_t)x, (int8x16_t)w[j]);
}

INLINE ivec dot_total(ivec sums)
{
    return sums;
}

/* In assembly, so that the compiler uses this extension nowhere else. */
INLINE vec pairs_add(vec sums, vec x, vec w)
{
    __asm__(".arch_extension bf16\n\tbfdot %0.4s, %1.8h, %2.8h" : "+w"(sums) : "w"(x), "w"(w));
    return sums;
}

#include "kernels/simd/all.h"
#include "kernels/simd/gemm_bf16.h"

const kernel_set kernels_neon = SIMD_KERNELS("neon", gemm_fp32, &gemm_bf16);
