/* AVX-512 with VNNI: 32 registers of 16 floats. Tests also build it on SIMDe, for any CPU. */
#ifdef SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#else
#include <immintrin.h>
#endif

enum { LANES = 16, PANEL_VECTORS = 4, SLICE_BYTES = 20 << 10, ACTIVATION_ZERO = 128 };

#include "kernels/simd/vector.h"

INLINE vec vec_fma(vec a, vec b, vec c)
{
    return _mm512_fmadd_ps(a, b, c);
}

INLINE vec vec_accumulate(vec sum, vec a, vec b)
{
    return vec_fma(a, b, sum);
}

INLINE vec vec_max(vec a, vec b)
{
    return _mm512_max_ps(a, b);
}

INLINE vec vec_min(vec a, vec b)
{
    return _mm512_min_ps(a, b);
}

/* Each lane trades places with the one `distance` away. */
INLINE vec exchange(vec v, int distance)
{
    return _mm512_permutexvar_ps((__m512i)(lane_numbers() ^ distance), v);
}

INLINE float vec_sum(vec v)
{
    UNROLL for (int distance = LANES / 2; distance > 0; distance /= 2) v += exchange(v, distance);
    return v[0];
}

INLINE float vec_peak(vec v)
{
    UNROLL for (int distance = LANES / 2; distance > 0; distance /= 2) v =
        vec_max(v, exchange(v, distance));
    return v[0];
}

INLINE uint32_t vec_marks(ivec holds)
{
    return _mm512_test_epi32_mask((__m512i)holds, (__m512i)holds);
}

INLINE void dot_add(ivec sums[PANEL_VECTORS], ivec x, const ivec w[PANEL_VECTORS])
{
    EACH_VECTOR (j)
        sums[j] = (ivec)_mm512_dpbusd_epi32((__m512i)sums[j], (__m512i)x, (__m512i)w[j]);
}

INLINE ivec dot_total(ivec sums)
{
    return sums;
}

/* In assembly, so that the compiler uses this extension nowhere else. SIMDe has no form of it. */
INLINE vec pairs_add(vec sums, vec x, vec w)
{
#ifdef SIMDE_ENABLE_NATIVE_ALIASES
    sums = vec_fma((vec)((uvec)x & 0xFFFF0000), (vec)((uvec)w & 0xFFFF0000), sums);
    return vec_fma((vec)((uvec)x << 16), (vec)((uvec)w << 16), sums);
#else
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"(x), "v"(w));
    return sums;
#endif
}

#include "kernels/simd/all.h"
#include "kernels/simd/gemm_bf16.h"
#include "kernels/simd/gemm_winograd.h"

const kernel_set kernels_avx512 = SIMD_KERNELS("avx512", gemm_fp32, &gemm_bf16);
const kernel_set kernels_avx512_zen = SIMD_KERNELS("avx512-zen", gemm_winograd, &gemm_bf16);
