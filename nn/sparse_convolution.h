/* A convolution for where few inputs, or few gradients, are not zero, as after a trained ReLU. Each
 * result is a weighted sum of the rows of a table that those pick. */
#pragma once

#include "nn/banded.h"
#include "nn/triples.h"

/* Fills in t->y for the listed windows. x is t->x's rows, and the table is [tap x inputs, outputs].
 */
void sparse_convolution_forward(pass *p, const triples *t, window_list list, sparse_rows x,
                                banded_table by_input, const float *bias);

/* In both, `d_sums` has TRIPLE rows for each window. They add to dx and to the weights' and the
 * bias's gradients, in an order that does not depend on the threads. The table is [tap x outputs,
 * inputs]. */
void sparse_convolution_backward(pass *p, const triples *t, sparse_rows d_sums,
                                 banded_table by_output, tensor dx);
void sparse_convolution_learn(pass *p, const triples *t, sparse_rows d_sums, float *d_weights,
                              float *d_bias);
