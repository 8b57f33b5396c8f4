/* A tensor as a weights file holds it, and reading it as fp32. */
#pragma once

#include <stdint.h>

#include "base/array.h"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "weights are read in place");

typedef enum { DTYPE_F32, DTYPE_F16, DTYPE_BF16, DTYPE_F64, DTYPE_OTHER } dtype;

enum { STORED_MAX_RANK = 8 };

/* A view into a mapped file. Every element that it can reach lies inside that file. */
typedef struct {
    const char *name;
    const char *path; /* the file that holds it, for messages */
    dtype type;
    size_t rank;
    size_t shape[STORED_MAX_RANK];
    size_t strides[STORED_MAX_RANK]; /* in elements */
    const char *data;                /* may be unaligned */
} stored_tensor;

typedef ARRAY(stored_tensor) stored_array;

/* Bytes of one element. DTYPE_OTHER is never read, and counts as 1. */
size_t dtype_size(dtype type);

/* The last dimension, and the product of the others: a vector or a scalar is one row. */
size_t stored_width(const stored_tensor *t);
size_t stored_height(const stored_tensor *t);

/* Of its elements, without any gaps between them. */
size_t stored_bytes(const stored_tensor *t);

/* For the readers of formats: fails unless the tensor's size in bytes can be computed. */
bool stored_check_shape(const stored_tensor *t, error *err);

/* Rows [first, first + count) of a floating-point tensor as fp32, [count, width]. Aligned,
 * contiguous fp32 is returned in place; all else is converted into `room`. */
const float *stored_rows(const stored_tensor *t, size_t first, size_t count, float *room);

/* Views of a matrix: some of its rows, and its transpose. */
stored_tensor stored_part(const stored_tensor *t, size_t first, size_t count);
stored_tensor stored_transposed(stored_tensor t);

/* Whether the rows follow one another in the file, each in order and without gaps. */
bool stored_is_contiguous(const stored_tensor *t);

/* Drops those rows' pages from this process's memory. They can still be read. The rows of a view
 * that is not contiguous share their pages, so these all go with the last row. */
void stored_release(const stored_tensor *t, size_t first, size_t count);
