/* Working out from its first rows how a CSV or TSV file is laid out. */
#pragma once

#include "io/delimited.h"
#include "io/table.h"

typedef enum { FORMAT_UNKNOWN, FORMAT_TEXT, FORMAT_CSV, FORMAT_TSV, FORMAT_JSONL } file_format;

typedef struct {
    file_format format;
    header_choice header;
    const char *names; /* of the columns that a header may have, between commas */
} layout_hints;

/* The most that a column's first cells hold. Prose has a space between words. */
typedef enum { COLUMN_EMPTY, COLUMN_NUMBERS, COLUMN_WORDS, COLUMN_PROSE } column_kind;

column_kind column_kind_of(str cell);

typedef struct {
    dialect dialect;
    size_t rows_above; /* the titles and the header */
    size_t titles;     /* rows that are not blank, among the former */
    str first_title;
    size_t width;             /* 0 if there are no rows */
    size_t least_width;       /* without the unnamed columns at the end */
    const str *names;         /* [width], or nullptr without a header */
    const column_kind *kinds; /* [width] */
} layout;

/* Looks ahead and comes back. The layout points into `memory`. A file of FORMAT_UNKNOWN has a width
 * only if it is plainly a table. */
bool layout_survey(line_reader *lines, const layout_hints *hints, arena *memory, layout *out,
                   error *err);
