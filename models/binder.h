/* Finds layers' tensors in a checkpoint, checks their shapes, and for training makes parameters. */
#pragma once

#include "nn/embedding.h"
#include "nn/layer_norm.h"
#include "nn/linear.h"
#include "nn/parameter.h"

enum { ANY_ROWS = 0 };

typedef struct {
    const checkpoint *checkpoint; /* nullptr if every tensor is fresh */
    const char *optional_prefix;  /* which the checkpoint's names may lack */
    char stem[160];               /* goes before each name */
    const char *part;             /* what a missing tensor belongs to */
    arena *memory;
    linear_list *linears; /* gains each linear layer */

    parameter_set *learned; /* if set, the layers get its parameters, copied from the checkpoint */
    rng *fresh;             /* if set too, it draws those that are missing or have other rows */
    double deviation;       /* of fresh matrices; fresh biases are zero */
    error *err;
} binder;

/* The tensor stem + name + "." + suffix, or nullptr. */
const stored_tensor *binder_find(const binder *b, const char *name, const char *suffix);

bool bind_table(const binder *b, const char *name, size_t entries, size_t width, embedding *l);
bool bind_norm(const binder *b, const char *name, size_t size, float epsilon, layer_norm *l);
bool bind_linear(const binder *b, const char *name, size_t outputs, size_t inputs, linear *l);

/* The halves of bind_linear. The second completes the layer. */
bool bind_weight(const binder *b, const char *name, size_t outputs, size_t inputs, linear *l);
bool bind_bias(const binder *b, const char *name, linear *l);

/* As fp32 in one piece. `columns` is 0 for a vector. */
bool bind_values(const binder *b, const char *name, const char *suffix, size_t rows, size_t columns,
                 const float **out, float **gradient);
bool bind_vector(const binder *b, const char *name, const char *suffix, size_t size,
                 const float **out, float **gradient);
