/* Columns that a model should not learn from: they number the rows, or restate the label. */
#pragma once

#include "base/error.h"
#include "base/str.h"

/* Sets *reason to words that follow the column's name, or to nullptr for an honest feature.
 * `labels` are class indexes, one for each cell. */
bool find_giveaway(str name, const str *cells, const int *labels, size_t count, const char **reason,
                   error *err);
