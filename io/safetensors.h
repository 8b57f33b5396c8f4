/* The safetensors format: the size of a JSON header in 8 bytes, that header, then the data. */
#pragma once

#include "base/arena.h"
#include "io/stored_tensor.h"

bool is_safetensors(str file);

/* Appends views into `file`, without their `path`. Their names live in `memory`. */
bool safetensors_read(str file, arena *memory, stored_array *tensors, error *err);

/* Replaces `path` atomically. The tensors are contiguous, and fp32 or fp64. */
bool safetensors_write(const char *path, const stored_tensor *tensors, size_t count, error *err);
