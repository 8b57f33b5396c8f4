/* The dense side of a sparse product. */
#pragma once

#include "nn/tensor.h"

/* [bands, rows, TERM_BAND], so that the columns being summed stay in the cache. The last band is
 * padded with zeros. */
typedef struct {
    float *data;
    size_t rows, columns;
} banded_table;

bool banded_allocate(banded_table *table, size_t rows, size_t columns, arena *memory, error *err);

/* The one that starts at that column. */
banded_table banded_band(banded_table table, size_t column);

/* If w is wider than the table, its blocks of columns go one below the other. */
void banded_fill(const pass *p, banded_table table, tensor w);
void banded_fill_transposed(const pass *p, banded_table table, tensor w);

/* On this thread, adds to row i of y the terms of runs [starts[i], starts[i + 1]), or without
 * `starts` those of run i. y may have the table's padding too. */
void banded_add(const pass *p, banded_table table, const term_run *runs, const size_t *starts,
                tensor y);
