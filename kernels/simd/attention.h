/* Attention for one head, a tile of queries at a time, so the scores never leave L1. */
#pragma once

#include "kernels/simd/rowwise.h"
#include "kernels/simd/tile.h"

typedef struct {
    float *keys;   /* panels: [keys / PANEL_WIDTH, size, PANEL_WIDTH] */
    float *values; /* panels: [size / PANEL_WIDTH, keys, PANEL_WIDTH] */
    float *scores; /* [TILE_ROWS, padded_keys] */
    size_t padded_keys;
} attention_scratch;

INLINE void attention_product(size_t rows, sum_tile sums, const float *x, size_t x_stride,
                              const float *panel, size_t depth)
{
    tile_clear(rows, sums);
#pragma GCC unroll 2
    for (size_t k = 0; k < depth; k++)
        tile_step(rows, sums, x + k, x_stride, panel + k * PANEL_WIDTH);
}

INLINE void attend_rows(size_t rows, const attention_head *h, size_t first,
                        const attention_scratch *s)
{
    sum_tile sums;
    const float scale = 1 / sqrtf((float)h->size);
    for (size_t key = 0; key < h->keys; key += PANEL_WIDTH) {
        attention_product(rows, sums, h->q + first * h->stride, h->stride, s->keys + key * h->size,
                          h->size);
        EACH_VECTOR (j) {
            /* Padding scores -infinity, so that softmax can work in whole vectors. */
            const ivec padding = lane_numbers() + (int32_t)(key + j * LANES) >= (int32_t)h->keys;
            const vec offset = (vec)(padding & (ivec)splat(-INFINITY));
            EACH (i, rows)
                sums[i][j] = vec_fma(sums[i][j], splat(scale), offset);
        }
        tile_store(rows, sums, s->scores + key, s->padded_keys);
    }

    float shares[TILE_ROWS];
    for (size_t i = 0; i < rows; i++)
        shares[i] = 1 / exponentiate(s->scores + i * s->padded_keys, round_up(h->keys, LANES));

    for (size_t d = 0; d < h->size; d += PANEL_WIDTH) {
        attention_product(rows, sums, s->scores, s->padded_keys, s->values + d * h->keys, h->keys);
        EACH (i, rows)
            EACH_VECTOR (j)
                vec_store_at(h->y + (first + i) * h->stride, d + j * LANES, h->size,
                             sums[i][j] * shares[i]);
    }
}

static void attention(const attention_head *h, float *scratch)
{
    attention_scratch s = {.keys = scratch, .padded_keys = round_up(h->keys, PANEL_WIDTH)};
    s.values = s.keys + s.padded_keys * h->size;
    s.scores = s.values + round_up(h->size, PANEL_WIDTH) * h->keys;

    for (size_t key = 0; key < h->keys; key += PANEL_WIDTH) {
        const row_block keys = {h->k + key * h->stride, min_size(PANEL_WIDTH, h->keys - key),
                                h->size, h->stride, NULL};
        transpose_into_panel(&keys, h->size, s.keys + key * h->size);
    }
    for (size_t key = 0; key < h->keys; key++)
        for (size_t d = 0; d < h->size; d += PANEL_WIDTH)
            EACH_VECTOR (j)
                vec_store(s.values + d * h->keys + key * PANEL_WIDTH + j * LANES,
                          vec_load_at(h->v + key * h->stride, d + j * LANES, h->size, 0));

    for (size_t first = 0; first < h->queries; first += TILE_ROWS) {
        const size_t rows = min_size(TILE_ROWS, h->queries - first);
        WITH_CONSTANT_ROWS(rows, TILE_ROWS, attend_rows, h, first, &s);
    }
}
