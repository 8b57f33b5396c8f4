#include <immintrin.h>

#include "bench/ceiling.h"

enum { SUMS = 24, FLOATS = 16, BYTES = 64 };
#define EACH_SUM(...) TWELVE(0, __VA_ARGS__) TWELVE(12, __VA_ARGS__)

static void multiply_floats(size_t turns)
{
    const __m512 x = _mm512_set1_ps(0.7f), w = _mm512_set1_ps(1e-3f);
    __m512 sums[SUMS] = {};
    while (turns--) {
        EACH_SUM(__asm__ volatile("vfmadd231ps %1, %2, %0" : "+v"(sums[i]) : "v"(x), "v"(w)));
    }
}

/* See avx2.c. */
static void multiply_and_add_floats(size_t turns)
{
    const __m512 x = _mm512_set1_ps(0.7f), w = _mm512_set1_ps(1e-3f);
    __m512 sums[SUMS] = {}, spare;
    while (turns--) {
        EACH_SUM(__asm__ volatile("vfmadd231ps %2, %3, %0\n\t"
                                  "vaddps %2, %3, %1" : "+v"(sums[i]),
                                  "=&v"(spare) : "v"(x), "v"(w)));
    }
}

static void multiply_bytes(size_t turns)
{
    const __m512i x = _mm512_set1_epi8(77), w = _mm512_set1_epi8(-13);
    __m512i sums[SUMS] = {};
    while (turns--) {
        EACH_SUM(__asm__ volatile("vpdpbusd %2, %1, %0" : "+v"(sums[i]) : "v"(x), "v"(w)));
    }
}

static void multiply_pairs(size_t turns)
{
    const __m512i x = _mm512_set1_epi32(0x3F333F33), w = _mm512_set1_epi32(0x3A833A83);
    __m512 sums[SUMS] = {};
    while (turns--) {
        EACH_SUM(__asm__ volatile("vdpbf16ps %2, %1, %0" : "+v"(sums[i]) : "v"(x), "v"(w)));
    }
}

const ceiling ceilings_avx512[MAX_CEILINGS] = {
    {"fp32 FMA", PRECISION_FP32, multiply_floats, 2 * FLOATS * SUMS},
    {"fp32 FMA beside additions", PRECISION_FP32, multiply_and_add_floats, 3 * FLOATS * SUMS},
    {"int8 with 32-bit sums", PRECISION_INT8, multiply_bytes, 2 * BYTES * SUMS},
    {"bf16", PRECISION_BF16, multiply_pairs, 4 * FLOATS * SUMS},
};
