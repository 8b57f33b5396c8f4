#include "nn/windows.h"

feature_map single_positions(pass *p, tensor x)
{
    return (feature_map){x, {pass_count_up(p, x.rows), x.rows, 1}};
}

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
