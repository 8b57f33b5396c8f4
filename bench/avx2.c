#include <immintrin.h>

#include "bench/ceiling.h"

enum { SUMS = 12, FLOATS = 8, BYTES = 32 };
#define EACH_SUM(...) TWELVE(0, __VA_ARGS__)

static void multiply_floats(size_t turns)
{
    const __m256 x = _mm256_set1_ps(0.7f), w = _mm256_set1_ps(1e-3f);
    __m256 sums[SUMS] = {};
    while (turns--) {
        EACH_SUM(__asm__ volatile("vfmadd231ps %1, %2, %0" : "+x"(sums[i]) : "x"(x), "x"(w)));
    }
}

/* Some cores have adders beside their FMA units. In Winograd's inner product an addition does as
 * much as half a multiply-add, so this many operations are all useful. */
static void multiply_and_add_floats(size_t turns)
{
    const __m256 x = _mm256_set1_ps(0.7f), w = _mm256_set1_ps(1e-3f);
    __m256 sums[SUMS] = {}, spare;
    while (turns--) {
        EACH_SUM(__asm__ volatile("vfmadd231ps %2, %3, %0\n\t"
                                  "vaddps %2, %3, %1" : "+x"(sums[i]),
                                  "=&x"(spare) : "x"(x), "x"(w)));
    }
}

static void multiply_bytes_wide(size_t turns)
{
    const __m256i x = _mm256_set1_epi8(77), w = _mm256_set1_epi8(-13), ones = _mm256_set1_epi16(1);
    __m256i sums[SUMS] = {}, product;
    while (turns--) {
        EACH_SUM(__asm__ volatile("vpmaddubsw %3, %2, %1\n\t"
                                  "vpmaddwd %4, %1, %1\n\t"
                                  "vpaddd %1, %0, %0" : "+x"(sums[i]),
                                  "=&x"(product) : "x"(x), "x"(w), "x"(ones)));
    }
}

static void multiply_bytes_narrow(size_t turns)
{
    const __m256i x = _mm256_set1_epi8(77), w = _mm256_set1_epi8(-13);
    __m256i sums[SUMS] = {}, product;
    while (turns--) {
        EACH_SUM(__asm__ volatile("vpmaddubsw %3, %2, %1\n\t"
                                  "vpaddw %1, %0, %0" : "+x"(sums[i]),
                                  "=&x"(product) : "x"(x), "x"(w)));
    }
}

const ceiling ceilings_avx2[MAX_CEILINGS] = {
    {"fp32 FMA", PRECISION_FP32, multiply_floats, 2 * FLOATS * SUMS},
    {"fp32 FMA beside additions", PRECISION_FP32, multiply_and_add_floats, 3 * FLOATS * SUMS},
    {"int8 with 32-bit sums", PRECISION_INT8, multiply_bytes_wide, 2 * BYTES * SUMS},
    {"int8 with 16-bit partial sums", PRECISION_INT8, multiply_bytes_narrow, 2 * BYTES * SUMS},
};
