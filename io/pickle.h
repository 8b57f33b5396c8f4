/* Python's pickles (protocols 2 to 5), read as data: a call is recorded and never made. */
#pragma once

#include <stdint.h>

#include "base/arena.h"

/* The first also bounds the memo. A tensor takes about 35 opcodes. */
enum { PICKLE_MAX_OPCODES = 1 << 20, PICKLE_MAX_STACK = 1 << 13 };

typedef enum {
    PICKLE_NONE,
    PICKLE_INTEGER,    /* booleans too */
    PICKLE_NUMBER,     /* a float, or an integer past 64 bits; `text` has its bytes */
    PICKLE_STRING,     /* `text` */
    PICKLE_GLOBAL,     /* `text` is "module.name" */
    PICKLE_SEQUENCE,   /* a tuple or a list */
    PICKLE_DICT,       /* an OrderedDict too; the items are keys and values in turn */
    PICKLE_CALL,       /* `text` names the global, and the items are its arguments */
    PICKLE_PERSISTENT, /* a reference to data outside the pickle, which the items describe */
} pickle_kind;

/* Values may be shared, and may hold themselves. */
typedef struct pickle pickle;
struct pickle {
    pickle_kind kind;
    int64_t integer;
    str text;
    pickle **items;
    size_t count, capacity;
};

/* Takes one pickle off the front of *rest. It may name collections.OrderedDict and the globals that
 * `allowed` accepts. The result lives in `memory` and points into the bytes. nullptr on failure. */
const pickle *pickle_read(str *rest, bool (*allowed)(str global), arena *memory, error *err);

/* These accept nullptr, so look-ups chain without checks. */
static inline bool pickle_is(const pickle *value, pickle_kind kind)
{
    return value && value->kind == kind;
}

static inline const pickle *pickle_at(const pickle *value, size_t index)
{
    return value && index < value->count ? value->items[index] : nullptr;
}
