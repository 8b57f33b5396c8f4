/* A folder's weights, mapped and validated: safetensors or pytorch_model.bin, whole or sharded. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/str.h"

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

typedef struct checkpoint checkpoint;

/* The caller owns *out; threads may share it. */
bool checkpoint_open(const char *folder, checkpoint **out, error *err);
void checkpoint_close(checkpoint *c); /* accepts NULL */

/* The weights file, or the index of the shards, for messages. */
const char *checkpoint_path(const checkpoint *c);

/* NULL if there is none. It lives as long as the checkpoint. */
const stored_tensor *checkpoint_find(const checkpoint *c, const char *name);

/* Rows [first, first + count) of a floating-point matrix as fp32, [count, shape[1]]; a vector is
 * one row. Aligned, contiguous fp32 is returned in place; all else is converted into `room`. */
const float *stored_rows(const stored_tensor *t, size_t first, size_t count, float *room);

/* Drops those rows' pages from this process's memory. They can still be read. */
void stored_release(const stored_tensor *t, size_t first, size_t count);

/* A hash of all floating-point tensors' names, shapes and fp32 values, so the same weights give
 * the same hash in any file format. Leaves no pages resident. */
bool checkpoint_hash(const checkpoint *c, uint64_t *hash, error *err);
