#include "nn/embedding.h"

#include <omp.h>

#include "base/numbers.h"

tensor embedding_forward(pass *p, const lookup *lookups, size_t count, size_t width, size_t rows)
{
    const tensor y = tensor_new(p, rows, width), room = tensor_new(p, (size_t)p->threads, width);
    if (p->failed)
        return y;
#pragma omp parallel for schedule(static) num_threads(p->threads)
    for (size_t i = 0; i < rows; i++) {
        float *sum = memset(tensor_row(y, i), 0, width * sizeof *sum);
        float *own_room = tensor_row(room, (size_t)omp_get_thread_num());
        for (const lookup *l = lookups; l < lookups + count; l++)
            add_scaled(sum, 1, stored_rows(l->in->table, (size_t)l->ids[i], 1, own_room), width);
    }
    return y;
}

void embedding_backward(pass *p, const lookup *lookups, size_t count, tensor dy)
{
    if (!p->learning || p->failed)
        return;
#pragma omp parallel for schedule(static) num_threads(p->threads)
    for (size_t j = 0; j < dy.columns; j += COLUMN_BAND)
        for (size_t i = 0; i < dy.rows; i++)
            for (const lookup *l = lookups; l < lookups + count; l++)
                add_scaled(l->in->gradient + (size_t)l->ids[i] * dy.columns + j, 1,
                           tensor_row(dy, i) + j, min_size(COLUMN_BAND, dy.columns - j));
}
