/* Tensors that are mostly zero, as lists of terms: one run for each row. */
#pragma once

#include "nn/tensor.h"

/* Each term's `row` is a column here, and so a row of the matrix that this one multiplies. */
typedef struct {
    term_run *runs; /* [rows]; nullptr once the pass has failed */
    size_t rows, columns;
} sparse_rows;

/* The entries of `values` wherever `pattern`, of the same shape, is not zero. */
sparse_rows sparse_compress(pass *p, tensor pattern, const float *values);

sparse_rows sparse_transpose(pass *p, sparse_rows x);

/* Row i becomes `parts` rows, and each of its entries goes to the one that `part`, laid out like
 * the tensor, names. */
sparse_rows sparse_deal(pass *p, sparse_rows x, const uint8_t *part, size_t parts);

size_t sparse_terms_in(sparse_rows x, size_t first, size_t rows);
