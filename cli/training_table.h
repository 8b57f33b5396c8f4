/* What a training file needs when it is a table of features. */
#pragma once

#include "cli/training_data.h"
#include "models/table_encoding.h"

/* Takes out, with a note, the columns that number the rows or give the label away, but for those
 * that `wanted` names. That is --feature-columns, or nullptr. */
bool drop_giveaways(training_file *f, const char *wanted, error *err);

/* The encoding that the model will arrive at. It lives as long as the file. */
bool fit_encoding(training_file *f, table_encoding *encoding, error *err);

/* check_row, on every row. */
bool check_cells(const training_file *f, const table_encoding *encoding, error *err);
