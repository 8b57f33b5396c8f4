/* Output in the making, for people or as JSON. A zeroed page is empty. Running out of memory is
 * remembered and reported once, by page_check, so that formatting code needs no checks. */
#pragma once

#include "base/array.h"

typedef struct {
    buffer text;
    bool colour;
    error failure;
} page;

bool page_check(const page *p, error *err);
void page_free(page *p);

/* ---- For people ---- */

typedef enum { STYLE_PLAIN, STYLE_BOLD, STYLE_FAINT, STYLE_GOOD, STYLE_BAD, STYLE_MARKED } style;

/* For the program's own words. Whatever came from outside goes through put_safe. */
PRINTF_LIKE(2) void put(page *p, const char *format, ...);

typedef struct {
    char text[sizeof "\\U0010ffff"];
} spelling;

/* A character as an escape. */
spelling spell_out(int32_t c);

/* Spells out what a terminal would act on, as in \n, \x1b and \u202e. Returns the columns taken. */
size_t put_safe(page *p, str text);

/* As put_safe, in a style, and padded to at least `columns`. */
void put_cell(page *p, style s, const char *text, size_t columns);

/* As put_safe, in colour or else in [[brackets]]. */
void put_marked_word(page *p, str word);

/* Breaks `text` at spaces to fit a terminal, from `column` on, indenting further lines as far. */
void put_wrapped(page *p, const char *text, size_t column);

/* The ending that makes a noun agree with `count`. */
static inline const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

/* ---- As JSON. `key` is nullptr outside an object; commas are supplied. ---- */

void put_open(page *p, const char *key, char bracket);
void put_close(page *p, char bracket);

void put_null(page *p, const char *key);
void put_bool(page *p, const char *key, bool value);
void put_integer(page *p, const char *key, uint64_t value);
void put_number(page *p, const char *key, double value); /* null unless finite */
void put_float(page *p, const char *key, float value);
void put_floats(page *p, const char *key, const float *values, size_t count);
void put_bytes(page *p, const char *key, str value);
void put_string(page *p, const char *key, const char *value); /* null if nullptr */
