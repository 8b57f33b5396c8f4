/* Activations: one row for each token, sequences end to end, no padding.
 *
 * A layer's forward function leaves its inputs as they were and returns a new tensor from the
 * pass's scratch. A caller that does not rewind the scratch thus holds all that backward needs. */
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

static inline float *tensor_row(tensor t, size_t row)
{
    return t.data + row * t.columns;
}

/* Uninitialised. Its data is NULL once the pass has failed. */
tensor tensor_new(pass *p, size_t rows, size_t columns);

/* Row i of the result is row rows[i] of x. Without `rows` it is x itself. */
tensor gather_forward(pass *p, tensor x, const size_t *rows, size_t count);

/* Each sequence's mean row. */
tensor mean_forward(pass *p, tensor x, packing sequences);
