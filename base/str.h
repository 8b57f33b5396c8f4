/* A borrowed run of bytes. It need not end in NUL, and may hold one. */
#pragma once

#include <stddef.h>
#include <string.h>

typedef struct {
    const char *data;
    size_t size;
} str;

typedef struct {
    size_t start, end; /* bytes */
} span;

/* For printf("%.*s", STR_ARGS(s)). */
#define STR_ARGS(s) (int)(s).size, (s).data

static inline str str_of(const char *text)
{
    return (str){text, strlen(text)};
}

static inline str str_slice(str s, size_t start, size_t end)
{
    return (str){s.data + start, end - start};
}

static inline bool str_equal(str a, str b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool str_is(str s, const char *text)
{
    return str_equal(s, str_of(text));
}

static inline bool str_starts_with(str s, const char *prefix)
{
    const size_t size = strlen(prefix);
    return s.size >= size && str_is(str_slice(s, 0, size), prefix);
}

static inline bool str_ends_with(str s, const char *suffix)
{
    const size_t size = strlen(suffix);
    return s.size >= size && str_is(str_slice(s, s.size - size, s.size), suffix);
}

/* Takes what precedes the first `mark` off *rest, and the mark; all of it if there is none. */
static inline str str_take_until(str *rest, char mark)
{
    const char *found = memchr(rest->data, mark, rest->size);
    const str taken = {rest->data, found ? (size_t)(found - rest->data) : rest->size};
    *rest = str_slice(*rest, taken.size + (found != nullptr), rest->size);
    return taken;
}
