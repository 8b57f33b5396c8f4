/* Memory that is taken piece by piece and given back all at once. A zeroed arena is empty. */
#pragma once

#include "base/error.h"
#include "base/str.h"

typedef struct arena_block arena_block;

typedef struct {
    arena_block *first, *current;
    size_t used; /* bytes of `current` */
} arena;

typedef struct {
    arena_block *block;
    size_t used;
} arena_mark;

/* Uninitialised room for `count` items, or nullptr. Pieces of a cache line or more start on one. */
void *arena_alloc(arena *a, size_t count, size_t item_size, error *err);
void *arena_zalloc(arena *a, size_t count, size_t item_size, error *err);

/* A NUL-terminated copy, or nullptr. */
char *arena_copy(arena *a, str bytes, error *err);
PRINTF_LIKE(3) char *arena_format(arena *a, error *err, const char *format, ...);

/* Rewinding frees what was taken since the mark, but keeps the pages for the next use. */
arena_mark arena_here(const arena *a);
void arena_rewind(arena *a, arena_mark mark);
void arena_reset(arena *a);

void arena_free(arena *a);
