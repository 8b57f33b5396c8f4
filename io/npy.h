/* A list of strings, as numpy.save writes it. */
#pragma once

#include "base/array.h"

typedef struct {
    size_t count, width; /* each string is padded to so many code points */
    str characters;
} npy_strings;

/* The result points into `file`, which is mapped. */
bool npy_strings_read(str file, npy_strings *out, error *err);

/* Replaces the buffer's content with that string, in UTF-8. Read in order, the strings leave few
 * of a mapped file's pages resident. */
bool npy_string_at(const npy_strings *list, size_t index, buffer *out, error *err);
