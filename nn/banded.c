#include "nn/banded.h"

#include "base/numbers.h"
#include "kernels/transpose.h"

bool banded_allocate(banded_table *table, size_t rows, size_t columns, arena *memory, error *err)
{
    float *data = arena_zalloc(memory, rows, round_up(columns, TERM_BAND) * sizeof *data, err);
    *table = (banded_table){data, rows, columns};
    return data;
}

static float *band_at(banded_table table, size_t column)
{
    return table.data + column * table.rows;
}

void banded_fill(const pass *p, banded_table table, tensor w)
{
#pragma omp parallel for schedule(static) num_threads(p->threads)
    for (size_t row = 0; row < table.rows; row++) {
        const float *from = tensor_row(w, row % w.rows) + row / w.rows * table.columns;
        for (size_t j = 0; j < table.columns; j += TERM_BAND)
            memcpy(band_at(table, j) + row * TERM_BAND, from + j,
                   min_size(TERM_BAND, table.columns - j) * sizeof *from);
    }
}

void banded_fill_transposed(const pass *p, banded_table table, tensor w)
{
#pragma omp parallel for schedule(static) num_threads(p->threads)
    for (size_t j = 0; j < table.columns; j += TERM_BAND)
        transpose(tensor_row(w, j), min_size(TERM_BAND, table.columns - j), w.columns, w.columns,
                  band_at(table, j), TERM_BAND);
}

void banded_add(const pass *p, banded_table table, const term_run *runs, const size_t *starts,
                tensor y)
{
    for (size_t j = 0; j < y.columns; j += TERM_BAND) {
        const term_table band = {band_at(table, j), TERM_BAND};
        for (size_t i = 0; i < y.rows; i++)
            p->kernels->add_terms(runs + (starts ? starts[i] : i),
                                  starts ? starts[i + 1] - starts[i] : 1, band,
                                  min_size(TERM_BAND, y.columns - j), tensor_row(y, i) + j);
    }
}
