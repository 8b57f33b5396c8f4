/* From a table's row to a model's input of `width` values: first the numeric columns, scaled to
 * [0, 1], then each categorical column, one-hot. docs/tables.md has the rules. */
#pragma once

#include "base/array.h"
#include "io/json.h"
#include "io/row.h"

enum { TABLE_MAX_WIDTH = 16384 };

typedef struct table_column table_column;

/* It lives in the arena that it was fitted or read with. A zeroed one has no columns. */
typedef struct {
    column_names names;
    const char *label; /* the column that training took its labels from, or nullptr */
    size_t numeric, categorical, width;
    table_column *columns;
} table_encoding;

/* From one training row or more. A word among a column's numbers is for table_encode to refuse. */
bool table_encoding_fit(table_encoding *e, column_names names, const str *rows, size_t count,
                        arena *memory, error *err);

/* The members "columns" and "label_column" of a config.json, whose tree must outlive the encoding.
 * A config without columns gives a zeroed encoding, for which nothing is written. What is written
 * starts with a comma. */
bool table_encoding_read(table_encoding *e, const json *config, arena *memory, error *err);
bool table_encoding_write(const table_encoding *e, buffer *config, error *err);

/* A model's, without opening it. Zeroed for any name but the folder of a model of tables. */
bool table_encoding_load(table_encoding *e, const char *folder, arena *memory, error *err);

uint64_t table_encoding_hash(const table_encoding *e);

/* Appends the bits of `numeric` floats and then, for each categorical column, the position of its 1
 * in the whole input, or -1 for a category that training did not see. */
bool table_encode(const table_encoding *e, str row, id_array *ids, error *err);

/* From a row's ids: the name of the first column with such a category, or nullptr. */
const char *table_unseen_column(const table_encoding *e, const int32_t *ids);
