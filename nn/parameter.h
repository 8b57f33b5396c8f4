/* Weights in training: fp32 values beside their gradients. A zeroed set is empty. */
#pragma once

#include "base/arena.h"
#include "base/random.h"
#include "io/stored_tensor.h"

typedef struct {
    stored_tensor view; /* of `values`, under the name that it is saved by */
    float *values, *gradient;
    size_t size;
} parameter;

typedef struct {
    arena memory;
    ARRAY(parameter *) all;
} parameter_set;

/* A matrix, or a vector of `rows` if `columns` is 0. Values and gradient start at zero. The name
 * is copied. nullptr on failure. */
parameter *parameter_add(parameter_set *set, const char *name, size_t rows, size_t columns,
                         error *err);

void parameter_randomize(parameter *q, double deviation, rng *random);

/* `from` has the parameter's shape. */
void parameter_load(parameter *q, const stored_tensor *from);

/* The first `count`, as a safetensors file. */
bool parameters_save(const parameter_set *set, size_t count, const char *path, error *err);

void parameters_free(parameter_set *set);
