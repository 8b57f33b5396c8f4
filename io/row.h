/* A row of a table of features travels as a text: its cells in the columns' order, with a tab
 * between them and a point in decimals. So one reader, cache and training loop serve both. */
#pragma once

#include <stddef.h>

enum { CELL_SEPARATOR = '\t' };

typedef struct {
    const char *const *names;
    size_t count;
} column_names;
