/* Tokens and their ids, in both directions. A zeroed vocabulary is empty. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/map.h"

enum { VOCABULARY_MAX_TOKENS = 1 << 22, TOKEN_MAX_BYTES = 4096 };

typedef struct {
    arena memory;
    ARRAY(str) tokens; /* by id; an unused id has nullptr data */
    string_map ids;    /* a token that is listed twice has its later id */
    size_t longest;    /* in bytes */
} vocabulary;

/* Makes room for `count` tokens, to spare the rehashing. */
bool vocabulary_reserve(vocabulary *v, size_t count, error *err);

/* Copies `token`. Fails unless it is UTF-8, the id is free, and both are within the limits. */
bool vocabulary_put(vocabulary *v, str token, int64_t id, error *err);

/* The same, under the next id. */
bool vocabulary_append(vocabulary *v, str token, error *err);

void vocabulary_free(vocabulary *v);

/* Fails with ERROR_FORMAT unless `token` is UTF-8 of at most TOKEN_MAX_BYTES. */
bool token_check(str token, error *err);
