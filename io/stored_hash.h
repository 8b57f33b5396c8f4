/* One hash for a set of tensors, whatever their files' formats and the number of threads. */
#pragma once

#include "io/stored_tensor.h"

/* Covers the shapes and fp32 values of the floating-point tensors. Names count only in that they
 * order the tensors of one shape: exchanging two changes the hash, and renaming LayerNorm.gamma
 * does not. If all tensors of a shape are equal they count as one, because some files hold both of
 * two tied tensors and some hold either. Releases pages as it goes. */
bool stored_hash(const stored_array *tensors, int threads, uint64_t *hash, error *err);
