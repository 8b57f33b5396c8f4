/* Sliding windows over sequences, with equal windows merged.
 *
 * A convolution's or a pool's output depends only on the rows in its window. So each distinct
 * window is computed once: padding costs one row however long it is, an edit costs the windows that
 * it touches, and the model and its gradients stay exactly the textbook ones. */
#pragma once

#include "nn/tensor.h"

/* Sequences of one length, whose positions may share rows of a tensor. */
typedef struct {
    const size_t *rows; /* [count, length] */
    size_t count, length;
} row_grid;

typedef struct {
    const size_t *members; /* [distinct, size]: the rows in each window */
    size_t distinct, size;
    row_grid places; /* which of them stands at each output position */
} windows;

/* `size` is at most the grid's length. Positions left over at the end are dropped. */
windows find_windows(pass *p, row_grid grid, size_t size, size_t step);

/* Each window's rows side by side, [distinct, size x columns]: a linear layer on it is a
 * convolution. */
tensor unfold_forward(pass *p, tensor x, const windows *w);
tensor unfold_backward(pass *p, size_t x_rows, const windows *w, tensor dy);

/* Each window's maximum in each column. Of equal values, the first gets the gradient. */
tensor max_pool_forward(pass *p, tensor x, const windows *w);
tensor max_pool_backward(pass *p, tensor x, const windows *w, tensor y, tensor dy);
