#include "nn/banded.h"

#include "base/numbers.h"
#include "kernels/transpose.h"

bool banded_allocate(banded_table *table, size_t rows, size_t columns, arena *memory, error *err)
{
    float *data = arena_zalloc(memory, rows, round_up(columns, TERM_BAND) * sizeof *data, err);
    *table = (banded_table){data, rows, columns};
    return data;
}

banded_table banded_band(banded_table table, size_t column)
{
    return (banded_table){table.data + column * table.rows, table.rows,
                          min_size(TERM_BAND, table.columns - column)};
}

void banded_fill(const pass *p, banded_table table, tensor w)
{
#pragma omp parallel for schedule(static) num_threads(p->threads)
    for (size_t row = 0; row < table.rows; row++) {
        const float *from = tensor_row(w, row % w.rows) + row / w.rows * table.columns;
        for (size_t j = 0; j < table.columns; j += TERM_BAND) {
            const banded_table band = banded_band(table, j);
            memcpy(band.data + row * TERM_BAND, from + j, band.columns * sizeof *from);
        }
    }
}

void banded_fill_transposed(const pass *p, banded_table table, tensor w)
{
    enum { STRETCH = 128 }; /* rows of a band, which are written whole while in L1 */
#pragma omp parallel for collapse(2) schedule(static) num_threads(p->threads)
    for (size_t j = 0; j < table.columns; j += TERM_BAND) {
        for (size_t row = 0; row < table.rows; row += STRETCH) {
            const banded_table band = banded_band(table, j);
            transpose(tensor_row(w, j) + row, band.columns, min_size(STRETCH, table.rows - row),
                      w.columns, band.data + row * TERM_BAND, TERM_BAND);
        }
    }
}

void banded_add(const pass *p, banded_table table, const term_run *runs, const size_t *starts,
                tensor y)
{
    for (size_t j = 0; j < y.columns; j += TERM_BAND) {
        const term_table band = {banded_band(table, j).data, TERM_BAND};
        for (size_t i = 0; i < y.rows; i++)
            p->kernels->add_terms(runs + (starts ? starts[i] : i),
                                  starts ? starts[i + 1] - starts[i] : 1, band,
                                  min_size(TERM_BAND, y.columns - j), tensor_row(y, i) + j);
    }
}
