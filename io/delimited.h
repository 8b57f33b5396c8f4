/* Splitting rows of CSV and TSV into cells. */
#pragma once

#include "base/arena.h"
#include "io/lines.h"

/* For a file of one column: a byte that UTF-8 never has. */
#define NO_SEPARATOR '\xFF'

typedef struct {
    char separator;
    bool padded; /* a space follows each separator */

    /* Some TSV is quoted as CSV is, and in some a quote is a character like any other. The first
     * row that only one kind would hold settles it. */
    enum { QUOTING_CSV, QUOTING_UNSETTLED, QUOTING_NONE } quoting;
} dialect;

typedef struct {
    ARRAY(str) cells; /* none at the end of the file */
    bool quoted;
} delimited_row;

/* Reads and counts one row, blank or not. The cells' bytes go to `memory`. */
bool delimited_read(line_reader *lines, dialect *d, arena *memory, delimited_row *row, error *err);

/* Nothing but separators and whitespace. A lone "" is an empty text instead. */
bool delimited_is_blank(const delimited_row *row);
