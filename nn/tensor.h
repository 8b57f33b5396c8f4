/* Activations: one row for each token, sequences end to end, no padding.
 *
 * A layer's forward function leaves its inputs as they were and returns a new tensor from the
 * pass's scratch. Its backward function takes those inputs and dy, the gradient of the result, and
 * returns dx. */
#pragma once

#include "nn/pass.h"

typedef struct {
    float *data; /* [rows, columns], contiguous */
    size_t rows, columns;
} tensor;

/* Which rows form each sequence: sequence s is rows [starts[s], starts[s + 1]). */
typedef struct {
    const size_t *starts;
    size_t count;
} packing;

/* Where rows are summed in order, threads share out the columns, so many at a time. */
enum { COLUMN_BAND = 128 };

static inline float *tensor_row(tensor t, size_t row)
{
    return t.data + row * t.columns;
}

static inline tensor tensor_rows(tensor t, size_t first, size_t count)
{
    return (tensor){tensor_row(t, first), count, t.columns};
}

static inline void add_scaled(float *y, float factor, const float *x, size_t size)
{
#pragma omp simd
    for (size_t i = 0; i < size; i++)
        y[i] += factor * x[i];
}

/* Returns the length that it had. Zeros stay as they are. */
double scale_to_unit_length(float *vector, size_t size);

/* Uninitialised. Its data is nullptr once the pass has failed. */
tensor tensor_new(pass *p, size_t rows, size_t columns);

tensor tensor_zeros(pass *p, size_t rows, size_t columns);
tensor tensor_transpose(pass *p, tensor x);

/* Fails the pass unless all of x is finite. Returns whether the pass goes on. */
bool require_finite(pass *p, tensor x, const char *what);

/* Copies a result to where it outlives the pass, unless that has failed. */
void tensor_copy_out(const pass *p, tensor x, float *to);

/* Frees all that was taken since `mark` except x, which moves into `room`, taken before it. */
tensor tensor_carry(pass *p, tensor x, tensor room, arena_mark mark);

/* Adds x's rows to `sums`, [x.columns], in order. */
void add_rows(pass *p, tensor x, float *sums);

/* Row i of the result is row rows[i] of x. Without `rows` it is x itself. */
tensor gather_forward(pass *p, tensor x, const size_t *rows, size_t count);
tensor gather_backward(pass *p, size_t x_rows, const size_t *rows, tensor dy);

/* Each sequence's mean row. */
tensor mean_forward(pass *p, tensor x, packing sequences);
