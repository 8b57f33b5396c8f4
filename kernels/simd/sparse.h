/* Sums of the few rows of a table that a sparse vector picks. */
#pragma once

#include "kernels/simd/vector.h"

static uint32_t list_terms(const float *pattern, const float *values, size_t size, term *terms)
{
    uint32_t count = 0;
    for (size_t first = 0; first < size; first += 64) {
        uint64_t marks = 0;
        EACH (j, 64 / LANES)
            marks |= (uint64_t)vec_marks(vec_load_at(pattern, first + j * LANES, size, 0) != 0)
                     << (j * LANES);
        if (!terms)
            count += (uint32_t)__builtin_popcountll(marks);
        for (; terms && marks; marks &= marks - 1) {
            const size_t at = first + (size_t)__builtin_ctzll(marks);
            terms[count++] = (term){(uint32_t)at, values[at]};
        }
    }
    return count;
}

INLINE void add_band(const term_run *runs, size_t count, term_table table, size_t size, float *y)
{
    vec sums[TERM_BAND / LANES];
    EACH (j, COUNT_OF(sums))
        sums[j] = vec_load_at(y, j * LANES, size, 0);
    for (const term_run *run = runs; run < runs + count; run++) {
        const float *first = table.data + run->first_row * table.stride;
        EACH_TERM (t, *run) {
            const float *row = first + t->row * table.stride;
            const vec factor = splat(t->factor);
            EACH (j, COUNT_OF(sums))
                sums[j] = vec_fma(factor, vec_load_at(row, j * LANES, size, 0), sums[j]);
        }
    }
    EACH (j, COUNT_OF(sums))
        vec_store_at(y, j * LANES, size, sums[j]);
}

static void add_terms(const term_run *runs, size_t count, term_table table, size_t size, float *y)
{
    for (; size >= TERM_BAND; size -= TERM_BAND, table.data += TERM_BAND, y += TERM_BAND)
        add_band(runs, count, table, TERM_BAND, y);
    if (size > 0)
        add_band(runs, count, table, size, y);
}
