#include "nn/windows.h"

#include "base/numbers.h"

static size_t hash_rows(const size_t *rows, size_t size)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ rows[i]) * 0x9e3779b97f4a7c15;
    return hash >> 32;
}

windows find_windows(pass *p, row_grid grid, size_t size, size_t step)
{
    const size_t length = (grid.length - size) / step + 1, total = grid.count * length;
    size_t *places = pass_alloc(p, total, sizeof *places);
    size_t *members = pass_alloc(p, total, size * sizeof *members);
    windows w = {members, 0, size, {places, grid.count, length}};

    size_t capacity = 2;
    while (capacity < 2 * total)
        capacity *= 2;
    const arena_mark mark = arena_here(&p->scratch);
    uint32_t *slots = pass_alloc(p, capacity, sizeof *slots); /* a window's number plus one */
    if (!slots)
        return w;
    memset(slots, 0, capacity * sizeof *slots);

    for (size_t s = 0; s < grid.count; s++) {
        const size_t *window = grid.rows + s * grid.length;
        for (size_t i = 0; i < length; i++, window += step) {
            size_t at = hash_rows(window, size) & (capacity - 1);
            while (slots[at] &&
                   memcmp(members + (slots[at] - 1) * size, window, size * sizeof *window) != 0)
                at = (at + 1) & (capacity - 1);
            if (!slots[at]) {
                memcpy(members + w.distinct * size, window, size * sizeof *window);
                slots[at] = (uint32_t)++w.distinct;
            }
            *places++ = slots[at] - 1;
        }
    }
    arena_rewind(&p->scratch, mark);
    return w;
}

tensor unfold_forward(pass *p, tensor x, const windows *w)
{
    return (tensor){gather_forward(p, x, w->members, w->distinct * w->size).data, w->distinct,
                    w->size * x.columns};
}

tensor unfold_backward(pass *p, size_t x_rows, const windows *w, tensor dy)
{
    return gather_backward(p, x_rows, w->members,
                           (tensor){dy.data, w->distinct * w->size, dy.columns / w->size});
}

tensor max_pool_forward(pass *p, tensor x, const windows *w)
{
    const tensor y = tensor_new(p, w->distinct, x.columns);
    if (!y.data)
        return y;
#pragma omp parallel for schedule(static) num_threads(p->threads)
    for (size_t i = 0; i < y.rows; i++) {
        const size_t *members = w->members + i * w->size;
        float *peak = memcpy(tensor_row(y, i), tensor_row(x, members[0]), x.columns * sizeof *peak);
        for (size_t m = 1; m < w->size; m++) {
            const float *row = tensor_row(x, members[m]);
#pragma omp simd
            for (size_t j = 0; j < x.columns; j++)
                peak[j] = row[j] > peak[j] ? row[j] : peak[j];
        }
    }
    return y;
}

tensor max_pool_backward(pass *p, tensor x, const windows *w, tensor y, tensor dy)
{
    const tensor dx = tensor_zeros(p, x.rows, x.columns);
    if (!dx.data)
        return dx;
        /* Windows share rows, so threads share out the columns. */
#pragma omp parallel for schedule(static) num_threads(p->threads)
    for (size_t start = 0; start < x.columns; start += COLUMN_BAND) {
        const size_t width = min_size(COLUMN_BAND, x.columns - start);
        for (size_t i = 0; i < y.rows; i++) {
            float unclaimed[COLUMN_BAND];
            memcpy(unclaimed, tensor_row(dy, i) + start, width * sizeof *unclaimed);
            const float *peak = tensor_row(y, i) + start;
            for (size_t m = 0; m < w->size; m++) {
                const float *row = tensor_row(x, w->members[i * w->size + m]) + start;
                float *d = tensor_row(dx, w->members[i * w->size + m]) + start;
#pragma omp simd
                for (size_t j = 0; j < width; j++) {
                    const float offered = unclaimed[j], claimed = row[j] == peak[j] ? offered : 0;
                    d[j] += claimed;
                    unclaimed[j] = offered - claimed;
                }
            }
        }
    }
    return dx;
}
