/* A folder's weights, mapped and validated: safetensors or pytorch_model.bin, whole or sharded. */
#pragma once

#include "io/stored_tensor.h"

typedef struct checkpoint checkpoint;

/* The caller owns *out; threads may share it. */
bool checkpoint_open(const char *folder, checkpoint **out, error *err);
bool checkpoint_open_file(const char *folder, const char *weight_file, checkpoint **out,
                          error *err);
void checkpoint_close(checkpoint *c); /* accepts nullptr */

/* The weights file, or the index of the shards, for messages. */
const char *checkpoint_path(const checkpoint *c);

/* nullptr if there is none. It lives as long as the checkpoint. */
const stored_tensor *checkpoint_find(const checkpoint *c, const char *name);

/* A hash of all floating-point tensors' shapes and fp32 values, so the same weights give the same
 * hash in any file format, with tied tensors stored once or twice. Leaves no pages resident. */
bool checkpoint_hash(const checkpoint *c, int threads, uint64_t *hash, error *err);
