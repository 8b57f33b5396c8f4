/* The int8 format, which is the same on every instruction set, for weights and activations alike.
 *
 * A row is cut into blocks of 128 channels, each with its own scale. A block is 32 words; word i
 * holds channels i, i + 32, i + 64 and i + 96, one to a byte.
 *
 * AVX2 multiplies bytes in pairs and adds them in 16 bits, so one sum covers half a block: channels
 * 0-63, or 64-127. The scale is the smallest that keeps such a sum exact for any input:
 *
 * - Each half's Euclidean norm is at most 177. Rounding adds at most √64 / 2, and so by
 *   Cauchy-Schwarz the sum is at most (177 + 4)² = 32,761 in size. Sums wrap on the way,
 * harmlessly.
 * - The two channels of a pair add up to at most 127 in size, or 128 once rounded, so that the one
 *   saturating step stays within 255 x 128 = 32,640.
 *
 * That widens to 32 bits once in 32 steps rather than at each, and an outlier channel coarsens only
 * its own block of its own row. */
#pragma once

#include <math.h>

enum { INT8_BLOCK = 128, INT8_WORDS = INT8_BLOCK / 4 };

/* From the larger half's sum of squares and the largest pair. A NaN or infinity stays one. */
static inline float int8_scale(float squares_low, float squares_high, float largest_pair)
{
    const float by_norm = sqrtf(squares_low > squares_high ? squares_low : squares_high) / 177;
    const float by_pair = largest_pair / 127;
    /* The last term keeps 1 / scale finite, and covers squares that underflow. */
    return (by_norm > by_pair ? by_norm : by_pair) + 0 * (squares_low + squares_high) + 1e-18f;
}
