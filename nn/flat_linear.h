/* A linear layer over whole sequences, flattened. It is a sum of one product for each position,
 * which sequences with the same row there share: padding and unedited text are multiplied once. */
#pragma once

#include "nn/linear.h"
#include "nn/windows.h"

typedef struct {
    linear whole;             /* its weight is [outputs, position x columns] */
    packed_matrix *positions; /* that, in parts; nullptr while it is being trained */
} flat_linear;

bool flat_linear_prepare(flat_linear *l, size_t positions, const runtime *r, arena *memory,
                         error *err);

typedef struct {
    size_t *starts;  /* position i has the distinct rows [starts[i], starts[i + 1]) */
    size_t *members; /* which row of x each of them is */
    row_grid places; /* which of them each sequence has */
    tensor distinct;
    float *before_activation;
} flat_trace;

tensor flat_linear_forward(pass *p, const flat_linear *l, feature_map x, flat_trace *t);
tensor flat_linear_backward(pass *p, const flat_linear *l, size_t x_rows, const flat_trace *t,
                            tensor dy);
