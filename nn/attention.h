/* Multi-head attention within each sequence. It has no weights of its own. */
#pragma once

#include "nn/tensor.h"

typedef struct {
    tensor q, k, v;
} projections;

typedef struct {
    size_t heads;
    float dropout;
    size_t omitted_pairs; /* of a query and a key, in the examples before the pass's own */
    projections of;
    packing queries; /* the rows of q and of the result: a sequence may ask about only some */
    packing keys;    /* the rows of k and v */

    /* Set going forward. */
    const float *keep;   /* dropout's factors, [sequences, heads, queries, keys], or nullptr */
    size_t *keep_starts; /* [sequences + 1] */
} attention;

tensor attention_forward(pass *p, attention *a);
projections attention_backward(pass *p, const attention *a, tensor dy);
