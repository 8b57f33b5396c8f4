/* Which columns of a table hold features, and writing their cells as a row of io/row.h. */
#pragma once

#include "io/columns.h"
#include "io/row.h"

#define ALL_COLUMNS "all"

/* Whether the columns beside the label are features rather than a text. Fails if it cannot tell. */
bool recognise_features(const column_set *set, size_t label, bool *features, error *err);

/* Those that `wanted` lists, or all if it is nullptr, less those that `ignored` lists. */
bool choose_feature_columns(const column_set *set, const char *wanted, const char *ignored,
                            size_t label, column_list *features, error *err);

/* A model's columns, in its order: by name or, without a header, by number. */
bool match_feature_columns(const column_set *set, column_names wanted, column_list *features,
                           error *err);

/* Its name or else its number, in `memory`. nullptr on failure. */
const char *name_column(const column_set *set, size_t column, arena *memory, error *err);

/* The names that match_feature_columns will find those columns by, in `memory`. */
bool name_feature_columns(const column_set *set, const column_list *features, arena *memory,
                          column_names *out, error *err);

/* What a file has shown so far of how it writes numbers. The arrays are [point, comma]. */
typedef struct {
    bool semicolons; /* separate its cells, as where the comma is the decimal mark */
    bool marks_decimals[2];
    bool may_group[2]; /* it has stood as in 1,234 */
} number_style;

/* Appends the cell, trimmed, with a point for a decimal comma and spaces for tabs. */
bool append_feature(buffer *row, str cell, number_style *style, error *err);
