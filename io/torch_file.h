/* A state_dict as torch.save writes it: a zip archive, or before PyTorch 1.6 a run of pickles. */
#pragma once

#include "base/arena.h"
#include "io/stored_tensor.h"

bool is_torch_file(str file);

/* Appends views into `file`, without their `path`. Their names live in `memory`. */
bool torch_file_read(str file, arena *memory, stored_array *tensors, error *err);
