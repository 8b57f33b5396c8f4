#include "nn/embedding.h"

static size_t entry_for(const lookup *l, size_t row)
{
    return l->ids ? (size_t)l->ids[row] : 0;
}

tensor embedding_forward(pass *p, const lookup *lookups, size_t count, size_t rows)
{
    const size_t width = lookups->in->table->shape[1];
    const tensor y = tensor_zeros(p, rows, width), room = tensor_new(p, 1, width);
    for (size_t i = 0; !p->failed && i < rows; i++)
        for (const lookup *l = lookups; l < lookups + count; l++)
            add_scaled(tensor_row(y, i), 1,
                       stored_rows(l->in->table, entry_for(l, i), 1, room.data), width);
    return y;
}

void embedding_backward(pass *p, const lookup *lookups, size_t count, tensor dy)
{
    for (size_t i = 0; p->learning && !p->failed && i < dy.rows; i++)
        for (const lookup *l = lookups; l < lookups + count; l++)
            add_scaled(l->in->gradient + entry_for(l, i) * dy.columns, 1, tensor_row(dy, i),
                       dy.columns);
}
