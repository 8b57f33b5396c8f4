#include "nn/triples.h"

triples triples_plan(pass *p, feature_map x, size_t taps, bool pooled, size_t channels)
{
    triples t = {x, .windows = find_windows(p, x.grid, taps + TRIPLE - 1, TRIPLE),
                 .pooled = pooled};
    const row_grid places = t.windows.places;
    t.y =
        (feature_map){tensor_new(p, t.windows.distinct * (pooled ? 1 : TRIPLE), channels), places};
    if (pooled) {
        t.winners = p->recording ? pass_alloc(p, t.windows.distinct, channels) : nullptr;
        return t;
    }
    t.y.grid.length *= TRIPLE;
    size_t *rows = pass_alloc(p, places.count, t.y.grid.length * sizeof *rows);
    for (size_t i = 0; rows && i < places.count * t.y.grid.length; i++)
        rows[i] = places.rows[i / TRIPLE] * TRIPLE + i % TRIPLE;
    t.y.grid.rows = rows;
    return t;
}

/* A NaN comes through. */
static inline float rectify(float x)
{
    return x < 0 ? 0 : x;
}

static inline float larger(float a, float b)
{
    return b > a ? b : a;
}

void triple_finish(const triples *t, size_t window, const float *sums, const float *bias)
{
    const size_t channels = t->y.rows.columns;
    for (size_t i = 0; !t->pooled && i < TRIPLE; i++, sums += channels) {
        float *y = tensor_row(t->y.rows, window * TRIPLE + i);
#pragma omp simd
        for (size_t j = 0; j < channels; j++)
            y[j] = rectify(sums[j] + bias[j]);
    }
    if (!t->pooled)
        return;

    const float *a = sums, *b = a + channels, *c = b + channels;
    float *y = tensor_row(t->y.rows, window);
#pragma omp simd
    for (size_t j = 0; j < channels; j++)
        y[j] = rectify(larger(larger(a[j], b[j]), c[j]) + bias[j]);
    if (!t->winners)
        return;
    uint8_t *winners = t->winners + window * channels;
#pragma omp simd
    for (size_t j = 0; j < channels; j++) {
        const int second = b[j] > a[j], third = (c[j] > a[j]) & (c[j] > b[j]);
        winners[j] = (uint8_t)(2 * third | (second & ~third));
    }
}

void triple_backward(const triples *t, size_t window, tensor dy, float *d_sums)
{
    const size_t channels = dy.columns;
    for (int i = 0; i < TRIPLE; i++, d_sums += channels) {
        const size_t row = t->pooled ? window : window * TRIPLE + (size_t)i;
        const float *y = tensor_row(t->y.rows, row), *d = tensor_row(dy, row);
#pragma omp simd
        for (size_t j = 0; j < channels; j++) {
            const float offered = d[j];
            d_sums[j] = y[j] > 0 ? offered : 0;
        }
        if (!t->pooled)
            continue;
        const uint8_t *winners = t->winners + window * channels;
#pragma omp simd
        for (size_t j = 0; j < channels; j++) {
            const float offered = d_sums[j];
            d_sums[j] = winners[j] == i ? offered : 0;
        }
    }
}

sparse_rows triples_backward_sparse(pass *p, const triples *t, tensor dy)
{
    const sparse_rows d = sparse_compress(p, t->y.rows, dy.data);
    return t->pooled ? sparse_deal(p, d, t->winners, TRIPLE) : d;
}
