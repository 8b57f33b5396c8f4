/* Writing weights files by hand. */
#pragma once

#include "base/array.h"

void put_bytes(buffer *out, str bytes);

/* Little-endian, in at most 8 bytes. */
void put_number(buffer *out, uint64_t number, size_t size);

/* The caller frees it. */
buffer safetensors_bytes(const char *header, str data);
