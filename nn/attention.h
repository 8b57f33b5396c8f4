/* Multi-head attention within each sequence. It has no weights of its own. */
#pragma once

#include "nn/tensor.h"

/* `queries` packs the rows of q and of the result, `keys` those of k and v: a sequence may ask
 * about fewer rows than it has. */
tensor attention_forward(pass *p, size_t heads, tensor q, packing queries, tensor k, tensor v,
                         packing keys);
