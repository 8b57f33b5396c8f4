/* bf16 is the upper half of a float: the same range, and 8 bits of precision for 24. */
#pragma once

/* A float's bits, or a vector of them, rounded to the nearest bf16 and at a tie to the even one.
 * `is_nan` is all ones for a NaN, which rounding could carry over into a number. */
#define BF16_ROUNDED(bits, is_nan) \
    ((((bits) + 0x7FFF + ((bits) >> 16 & 1)) | (is_nan)) & 0xFFFF0000)
