/* A row of a table of features travels as a text: its cells in the columns' order, with a tab
 * between them and a point in decimals. So one reader, cache and training loop serve both. */
#pragma once

#include "base/str.h"

enum { CELL_SEPARATOR = '\t' };

typedef struct {
    const char *const *names;
    size_t count;
} column_names;

size_t row_cell_count(str row);

/* Takes the first cell off a row, which is empty after its last. */
static inline str row_next_cell(str *row)
{
    return str_take_until(row, CELL_SEPARATOR);
}

/* Whether the cell can stand in a numeric column. A missing value, such as an empty cell or "NA",
 * is NAN; "inf" is infinite. */
bool row_cell_value(str cell, double *value);
