/* Look-up tables. They are read where the checkpoint maps them, so unused rows cost no memory. */
#pragma once

#include "io/checkpoint.h"
#include "nn/tensor.h"

typedef struct {
    const stored_tensor *table; /* [entries, width] */
    float *gradient;            /* nullptr unless it is being trained */
} embedding;

typedef struct {
    const embedding *in;
    const int32_t *ids; /* one for each row of the result */
} lookup;

/* The sum of the look-ups, [rows, width]. */
tensor embedding_forward(pass *p, const lookup *lookups, size_t count, size_t width, size_t rows);
void embedding_backward(pass *p, const lookup *lookups, size_t count, tensor dy);
