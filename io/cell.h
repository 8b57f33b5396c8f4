/* Short values as people type them: column names and labels. */
#pragma once

#include "base/str.h"

/* Without the Unicode whitespace around it. */
str cell_trim(str cell);

static inline bool cell_is_blank(str cell)
{
    return cell_trim(cell).size == 0;
}

/* As strcmp, but blind to letter case and to the whitespace around them. */
int cell_compare(str a, str b);

static inline bool cell_equal(str a, str b)
{
    return cell_compare(a, b) == 0;
}

/* The value of 1, -1.0, 1,0 or 1e0. NAN for anything else, and for the ambiguous 1,000. */
double cell_number(str cell);

/* 1 for true, 0 for false, in any case; otherwise -1. */
int cell_truth(str cell);

/* Takes the next item, trimmed, off a list with commas. Its data is nullptr after the last. */
str cell_list_next(str *list);

/* Whether it equals an item of such a list, which may be nullptr. */
bool cell_listed(str cell, const char *list);

typedef struct {
    char text[256];
} quoted_cell;

/* Its start, in quotes and safe for a terminal: printf("%s", cell_quote(cell).text). */
quoted_cell cell_quote(str cell);

/* The first few of them, likewise, between commas. */
quoted_cell cells_quote(const str *cells, size_t count);
