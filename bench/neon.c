#include <arm_neon.h>

#include "bench/ceiling.h"

enum { SUMS = 24, FLOATS = 4, BYTES = 16 };
#define EACH_SUM(...) TWELVE(0, __VA_ARGS__) TWELVE(12, __VA_ARGS__)

static void multiply_floats(size_t turns)
{
    const float32x4_t x = vdupq_n_f32(0.7f), w = vdupq_n_f32(1e-3f);
    float32x4_t sums[SUMS] = {};
    while (turns--) {
        EACH_SUM(__asm__ volatile("fmla %0.4s, %1.4s, %2.4s" : "+w"(sums[i]) : "w"(x), "w"(w)));
    }
}

static void multiply_bytes(size_t turns)
{
    const int8x16_t x = vdupq_n_s8(77), w = vdupq_n_s8(-13);
    int32x4_t sums[SUMS] = {};
    while (turns--) {
        EACH_SUM(__asm__ volatile("sdot %0.4s, %1.16b, %2.16b" : "+w"(sums[i]) : "w"(x), "w"(w)));
    }
}

const ceiling ceilings_neon[MAX_CEILINGS] = {
    {"fp32 FMA", PRECISION_FP32, multiply_floats, 2 * FLOATS * SUMS},
    {"int8 with 32-bit sums", PRECISION_INT8, multiply_bytes, 2 * BYTES * SUMS},
};
