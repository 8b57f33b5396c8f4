/* Attention where each sequence has one query, as in the last layer. No keys or values are made:
 *
 *     q · (Wk x) = (Wkᵀ q) · x        Σ p (Wv x) = Wv Σ p x
 *
 * so each head's two matrices meet one row for the sequence, not one for each token. The keys' bias
 * adds the same to every score, and drops out of the softmax. */
#pragma once

#include "nn/linear.h"

typedef struct {
    stored_tensor key_rows, value_rows; /* views of this head's part; the first is transposed */
    linear key, value;
} lone_head;

typedef struct {
    lone_head *heads;
    size_t count; /* 0 if unbound */
} lone_query;

/* Of weights that are not being trained. Its layers join `linears`, to be prepared with those. */
bool lone_query_bind(lone_query *l, const linear *key, const linear *value, size_t heads,
                     linear_list *linears, arena *memory, error *err);

/* q has a row for each of x's sequences, and so has the result. */
tensor lone_query_forward(pass *p, const lone_query *l, tensor q, tensor x, packing sequences);
