#include "nn/embedding.h"

tensor embedding_forward(pass *p, const lookup *lookups, size_t count, size_t rows)
{
    const size_t width = lookups->table->shape[1];
    const tensor y = tensor_new(p, rows, width), room = tensor_new(p, 1, width);
    for (size_t i = 0; room.data && i < rows; i++) {
        float *sum = memset(tensor_row(y, i), 0, width * sizeof *sum);
        for (const lookup *l = lookups; l < lookups + count; l++) {
            const float *entry =
                stored_rows(l->table, l->ids ? (size_t)l->ids[i] : 0, 1, room.data);
#pragma omp simd
            for (size_t j = 0; j < width; j++)
                sum[j] += entry[j];
        }
    }
    return y;
}
