/* Transposing in blocks of four by four, which every instruction set does well. */
#pragma once

#include <stddef.h>
#include <string.h>

typedef float four_floats __attribute__((vector_size(16)));

/* Lanes 0 to 3 are a's, and 4 to 7 are b's. */
#define PICK __builtin_shufflevector

static inline four_floats load_four(const float *from)
{
    four_floats v;
    memcpy(&v, from, sizeof v);
    return v;
}

static inline void transpose_block(const float *x, size_t x_stride, float *y, size_t y_stride)
{
    const four_floats a = load_four(x), b = load_four(x + x_stride);
    const four_floats c = load_four(x + 2 * x_stride), d = load_four(x + 3 * x_stride);
    const four_floats ab_low = PICK(a, b, 0, 4, 1, 5), ab_high = PICK(a, b, 2, 6, 3, 7);
    const four_floats cd_low = PICK(c, d, 0, 4, 1, 5), cd_high = PICK(c, d, 2, 6, 3, 7);
    const four_floats columns[] = {
        PICK(ab_low, cd_low, 0, 1, 4, 5), PICK(ab_low, cd_low, 2, 3, 6, 7),
        PICK(ab_high, cd_high, 0, 1, 4, 5), PICK(ab_high, cd_high, 2, 3, 6, 7)};
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++)
        memcpy(y + i * y_stride, &columns[i], sizeof columns[i]);
}

/* x is [rows, columns] and y [columns, rows]. Best with one side short enough to stay in L1. */
static inline void transpose(const float *x, size_t rows, size_t columns, size_t x_stride, float *y,
                             size_t y_stride)
{
    const size_t whole_rows = rows / 4 * 4, whole_columns = columns / 4 * 4;
    /* Sixteen rows at a time, so that each line of y is written whole. */
    for (size_t band = 0; band < whole_rows; band += 16)
        for (size_t j = 0; j < whole_columns; j += 4)
            for (size_t i = band; i < band + 16 && i < whole_rows; i += 4)
                transpose_block(x + i * x_stride + j, x_stride, y + j * y_stride + i, y_stride);
    for (size_t i = whole_columns < columns ? 0 : whole_rows; i < rows; i++)
        for (size_t j = i < whole_rows ? whole_columns : 0; j < columns; j++)
            y[j * y_stride + i] = x[i * x_stride + j];
}
