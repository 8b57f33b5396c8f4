/* Reading JSON into a tree. Every getter accepts nullptr, so look-ups chain without checks. */
#pragma once

#include <stdint.h>

#include "base/arena.h"

/* A value, or a member's name, takes up to 84 bytes while it is parsed. A tokenizer of 250,000
 * pieces has 750,000 of them. */
enum { JSON_MAX_DEPTH = 64, JSON_MAX_BYTES = 128 << 20, JSON_MAX_VALUES = 1 << 23 };

typedef enum { JSON_NULL, JSON_BOOL, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT } json_type;

typedef struct json json;
struct json {
    json_type type;
    uint32_t count;    /* of `items` */
    const json *items; /* an array's elements or an object's members, in file order */
    str key;           /* its name, when this is a member of an object */
    str text;          /* a string, unescaped, or a literal as written; a NUL follows it */
};

/* The tree lives in `memory` and does not point into `text`. nullptr on failure. Python's NaN and
 * Infinity are numbers. */
const json *json_parse(arena *memory, str text, error *err);
const json *json_load(arena *memory, const char *path, error *err);

/* Parses the first line of *rest, which is from that file, and moves past it. */
const json *json_take_line(str *rest, const char *path, arena *memory, error *err);

/* The last member of that name, or nullptr. Linear in the object's size. */
const json *json_get(const json *object, const char *key);
const json *json_at(const json *array, size_t index);

static inline bool json_is(const json *value, json_type type)
{
    return value && value->type == type;
}

/* Each gives `fallback` when the value is missing or of another type. */
bool json_bool(const json *value, bool fallback);
double json_number(const json *value, double fallback);
int64_t json_integer(const json *value, int64_t fallback); /* also when fractional or past 2^53 */
const char *json_string(const json *value, const char *fallback);

/* A member that must be a whole number in that range. A `fallback` of -1 makes it required. */
bool json_size(const json *object, const char *key, int64_t fallback, int64_t least, int64_t most,
               size_t *out, error *err);

#define JSON_EACH(item, container)                                                     \
    for (const json *item##_all = (container), *(item) = json_first(item##_all); item; \
         (item) = json_next(item##_all, item))

static inline const json *json_first(const json *container)
{
    return container && container->count > 0 ? container->items : nullptr;
}

static inline const json *json_next(const json *container, const json *item)
{
    return item + 1 < container->items + container->count ? item + 1 : nullptr;
}
