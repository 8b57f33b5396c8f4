/* A file of word vectors, at unit length and laid out for comparing one with all. Parsing its text
 * takes seconds, so the result is saved beside it, as PATH.cache, and mapped from then on. */
#pragma once

#include "base/array.h"
#include "base/map.h"

/* A multiple of what any instruction set's `mix` holds in registers. */
enum { BLOCK_WORDS = 128 };

typedef struct {
    size_t width;
    ARRAY(str) words;
    string_map ids;
    const float *blocks; /* [words / BLOCK_WORDS, width, BLOCK_WORDS], the last filled with zeros */
    buffer parsed;       /* all of it is in this, */
    str mapped;          /* or in this */
} vector_store;

/* Fills a zeroed store. Free it even if this fails. */
bool vector_store_open(vector_store *s, const char *path, error *err);
void vector_store_free(vector_store *s);

uint64_t vector_store_fingerprint(const vector_store *s);

/* Where in `blocks` a word's vector has a dimension. */
static inline size_t block_offset(size_t width, size_t word, size_t dimension)
{
    return (word / BLOCK_WORDS * width + dimension) * BLOCK_WORDS + word % BLOCK_WORDS;
}
