/* What the kernels of sparse products work on. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* One row of a table, times a factor. */
typedef struct {
    uint32_t row;
    float factor;
} term;

typedef struct {
    term *terms;
    uint32_t count;
    uint32_t first_row; /* added to each term's */
} term_run;

#define EACH_TERM(t, run) \
    for (const term *(t) = (run).terms; (t) < (run).terms + (run).count; (t)++)

/* A sum runs over so many columns at once. */
enum { TERM_BAND = 64 };

typedef struct {
    const float *data;
    size_t stride;
} term_table;
