/* Trying a table's rows on a model's encoding, while their file and number are known. */
#pragma once

#include "io/table.h"
#include "models/table_encoding.h"

/* With a zeroed encoding, which is that of texts, every row passes. */
typedef struct {
    table_encoding encoding;
    bool warned;
} row_check;

/* Fails as the model would, and warns of the first category that training did not see. */
bool check_row(row_check *c, const char *file, const table_row *row, error *err);
