/* Ridge regression from running sums, so that no row is kept, and any fold can be left out. */
#pragma once

#include "base/arena.h"
#include "nn/tensor.h"

/* Of rows (1, x, y): the upper triangle of the sum of their outer products. */
typedef struct {
    size_t inputs, outputs;
    double *sums;
} moments;

/* Of no rows, in `memory`. */
bool moments_begin(moments *m, size_t inputs, size_t outputs, arena *memory, error *err);
bool moments_add(moments *m, tensor x, tensor y, error *err);

/* Fits the rows of all `parts` but `left_out`, which may be past the last. The penalty is on the
 * weights of standardised inputs. Fills a linear map. */
bool ridge_fit(const moments *parts, size_t count, size_t left_out, double penalty, float *map,
               error *err);

/* A map is [outputs, 1 + inputs], each row its bias first. This applies one row. */
static inline float apply_row(const float *row, const float *x, size_t inputs)
{
    float sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(8)
    for (size_t i = 0; i < inputs; i++)
        sum += row[1 + i] * x[i];
    return row[0] + sum;
}
