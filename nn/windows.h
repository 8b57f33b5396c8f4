/* Sliding windows over sequences, with equal windows merged.
 *
 * A convolution's or a pool's output depends only on the rows in its window. So each distinct
 * window is computed once: padding costs one row however long it is, an edit costs the windows that
 * it touches, and the model and its gradients stay exactly the textbook ones. */
#pragma once

#include "base/numbers.h"
#include "nn/tensor.h"

/* Sequences of one length, whose positions may share rows of a tensor. */
typedef struct {
    const size_t *rows; /* [count, length] */
    size_t count, length;
} row_grid;

typedef struct {
    tensor rows;
    row_grid grid;
} feature_map;

typedef struct {
    const size_t *members; /* [distinct, size]: the rows in each window */
    size_t distinct, size;
    row_grid places; /* which of them stands at each output position */
} windows;

/* Each row as a sequence of its own. */
feature_map single_positions(pass *p, tensor x);

/* Some of the distinct windows, by number. */
typedef struct {
    size_t *items;
    size_t count;
} window_list;

/* From `first` on, up to `most` of them. */
static inline window_list windows_part(window_list all, size_t first, size_t most)
{
    return (window_list){all.items + first, min_size(most, all.count - first)};
}

/* `size` is at most the grid's length. Positions left over at the end are dropped. */
windows find_windows(pass *p, row_grid grid, size_t size, size_t step);
