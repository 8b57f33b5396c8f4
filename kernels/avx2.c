/* AVX2 with FMA: 16 registers of 8 floats. */
#include <immintrin.h>

enum { LANES = 8, PANEL_VECTORS = 2, SLICE_BYTES = 12 << 10, ACTIVATION_ZERO = 128 };

#include "kernels/simd/vector.h"

INLINE vec vec_fma(vec a, vec b, vec c)
{
    return _mm256_fmadd_ps(a, b, c);
}

/* In assembly to keep each sum in one register and the steps in order: none are spare. */
INLINE vec vec_accumulate(vec sum, vec a, vec b)
{
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
    return sum;
}

INLINE vec vec_max(vec a, vec b)
{
    return _mm256_max_ps(a, b);
}

INLINE vec vec_min(vec a, vec b)
{
    return _mm256_min_ps(a, b);
}

INLINE float vec_sum(vec v)
{
    __m128 x = _mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1);
    x += _mm_movehl_ps(x, x);
    return x[0] + x[1];
}

INLINE float vec_peak(vec v)
{
    __m128 x = _mm_max_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1));
    x = _mm_max_ps(x, _mm_movehl_ps(x, x));
    return _mm_max_ss(x, _mm_movehdup_ps(x))[0];
}

INLINE uint32_t vec_marks(ivec holds)
{
    return (uint32_t)_mm256_movemask_ps((__m256)holds);
}

/* Each word of `sums` is two 16-bit sums: see kernels/int8.h. In assembly because the order is
 * worth 6%, and because GCC copies every sum to a spare register and back. */
INLINE void dot_add(ivec sums[PANEL_VECTORS], ivec x, const ivec w[PANEL_VECTORS])
{
    ivec product;
    __asm__ volatile(
        "vpmaddubsw %[w0], %[x], %[product]\n\t"
        "vpmaddubsw %[w1], %[x], %[x]\n\t"
        "vpaddw %[product], %[s0], %[s0]\n\t"
        "vpaddw %[x], %[s1], %[s1]"
        : [s0] "+x"(sums[0]), [s1] "+x"(sums[1]), [x] "+&x"(x), [product] "=&x"(product)
        : [w0] "x"(w[0]), [w1] "x"(w[1]));
}

INLINE ivec dot_total(ivec sums)
{
    return (ivec)_mm256_madd_epi16((__m256i)sums, _mm256_set1_epi16(1));
}

#include "kernels/simd/all.h"
#include "kernels/simd/gemm_winograd.h"

const kernel_set kernels_avx2 = SIMD_KERNELS("avx2", gemm_fp32, nullptr);
const kernel_set kernels_avx2_zen = SIMD_KERNELS("avx2-zen", gemm_winograd, nullptr);
