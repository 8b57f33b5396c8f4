/* SentencePiece's precompiled normalization map, applied as the `tokenizers` library does. */
#pragma once

#include "base/array.h"

typedef struct {
    buffer bytes; /* as stored; empty when there is no map */
    str units, replacements;
    bool keeps[128]; /* the ASCII characters that stay as they are, among other ASCII */
} charsmap;

/* Copies `bytes` into a zeroed map, which the caller frees even on failure. */
bool charsmap_load(charsmap *map, str bytes, error *err);
void charsmap_free(charsmap *map);

/* Appends the mapped text. */
bool charsmap_apply(const charsmap *map, str text, buffer *out, error *err);
