/* Errors return: a function that can fail returns false (or nullptr) and fills an `error`. */
#pragma once

#include <stddef.h>

typedef enum {
    ERROR_NONE,
    ERROR_IO,          /* the system or the network refused */
    ERROR_FORMAT,      /* a file is damaged, or is not what it should be */
    ERROR_UNSUPPORTED, /* well-formed, but beyond what Buckler implements */
    ERROR_INPUT,       /* a text or a row cannot be used */
    ERROR_USAGE,       /* an option is wrong */
    ERROR_NOT_CACHED,  /* a hub model has to be downloaded first */
    ERROR_MEMORY,
    ERROR_CANCELLED,
} error_kind;

typedef struct {
    error_kind kind;
    char message[1024]; /* "where: what was found, what was expected", without a full stop */
} error;

#define PRINTF_LIKE(format_at) [[gnu::format(printf, format_at, (format_at) + 1)]]

PRINTF_LIKE(3) void error_set(error *err, error_kind kind, const char *format, ...);

/* Puts "where: " before the message, so that callers add the file or row that they know. */
PRINTF_LIKE(2) void error_locate(error *err, const char *format, ...);

/* Ends the message with a list: call it for each item in turn. */
void error_list(error *err, size_t index, const char *item);

/* For `return FAIL(err, kind, ...)`. Macros, so that analysers see the false. */
#define FAIL(err, ...) (error_set(err, __VA_ARGS__), false)
#define FAIL_AT(err, ...) (error_locate(err, __VA_ARGS__), false)
#define FAIL_MEMORY(err) FAIL(err, ERROR_MEMORY, "out of memory")

/* "path: " and the system's words for errno. */
void error_from_errno(error *err, const char *path);
#define FAIL_ERRNO(err, path) (error_from_errno(err, path), false)
