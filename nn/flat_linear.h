/* A linear layer between ReLUs, over whole sequences, flattened. It is a sum of one product for
 * each position, which sequences with the same row there share: padding and unedited text are
 * multiplied once. Zeros, in the input and in the gradient, are not multiplied at all. */
#pragma once

#include "nn/banded.h"
#include "nn/linear.h"
#include "nn/windows.h"

typedef struct {
    linear whole;       /* its weight is [outputs, position x columns], and is never packed */
    banded_table table; /* its transpose */
} flat_linear;

/* Call it once `whole` is bound. The table is in `memory`. */
bool flat_linear_init(flat_linear *l, arena *memory, error *err);

/* As convolution_refresh. */
void flat_linear_refresh(pass *p, flat_linear *l);

typedef struct {
    size_t x_rows;
    size_t *starts;  /* position i has the distinct rows [starts[i], starts[i + 1]) */
    size_t *members; /* which row of x each of them is */
    row_grid places; /* which of them each sequence has */
    tensor distinct;
    float *before_activation;
} flat_trace;

tensor flat_linear_forward(pass *p, const flat_linear *l, feature_map x, flat_trace *t);

/* The weights must be parameters. */
tensor flat_linear_backward(pass *p, const flat_linear *l, const flat_trace *t, tensor dy);
