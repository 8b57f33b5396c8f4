/* The product of values rounded to bf16, with sums in fp32.
 *
 * A word holds two channels that lie LANES apart, so that pairing takes no shuffle. Words are laid
 * out as the fp32 product's floats are. An instruction set's file first defines pairs_add,
 * which adds to each lane of its sums the products of the two halves of x and of w there. */
#pragma once

#include "kernels/bf16.h"
#include "kernels/simd/tile.h"

enum { PAIRED_CHANNELS = 2 * LANES };

INLINE vec pair_up(vec low, vec high)
{
    return (vec)(BF16_ROUNDED((uvec)low, (uvec)(low != low)) >> 16 |
                 BF16_ROUNDED((uvec)high, (uvec)(high != high)));
}

/* Of a row's channels from k on. */
INLINE vec load_pairs(const row_block *b, size_t row, size_t k)
{
    const float *values = b->data + row * b->stride;
    return pair_up(vec_load_at(values, k, b->depth, 0),
                   vec_load_at(values, k + LANES, b->depth, 0));
}

/* Of a transposed block: channel k of the rows from `row` on. */
INLINE vec load_channel(const row_block *b, size_t row, size_t k)
{
    return k < b->depth ? vec_load_at(b->data + k * b->stride, row, b->rows, 0) : splat(0);
}

static size_t bf16_tile_bytes(size_t depth)
{
    return TILE_ROWS * depth * sizeof(uint16_t);
}

static size_t bf16_panel_bytes(size_t depth)
{
    return PANEL_WIDTH * depth * sizeof(uint16_t);
}

static void bf16_pack_tile(const row_block *x, void *tile)
{
    for (size_t k = 0; k < x->depth; k += PAIRED_CHANNELS)
        for (size_t i = 0; i < x->rows; i++)
            vec_store((float *)tile + interleaved_at(TILE_ROWS, i, k / 2), load_pairs(x, i, k));
}

/* Each fills [LANES, PANEL_WIDTH] words, from PAIRED_CHANNELS channels. */
INLINE void pair_rows(const row_block *w, size_t k, float *words)
{
    float rows[PANEL_WIDTH][LANES];
    for (size_t j = 0; j < PANEL_WIDTH; j++)
        vec_store(rows[j], j < w->rows ? load_pairs(w, j, k) : splat(0));
    transpose(*rows, PANEL_WIDTH, LANES, LANES, words, PANEL_WIDTH);
}

INLINE void pair_columns(const row_block *w, size_t k, float *words)
{
    for (size_t low = k; low < k + LANES; low++, words += PANEL_WIDTH) {
        EACH_VECTOR (j) {
            const size_t row = j * LANES;
            EACH (half, 2)
                __builtin_prefetch(w->data + (low + (2 + half) * LANES) * w->stride + row);
            vec_store(words + row,
                      pair_up(load_channel(w, row, low), load_channel(w, row, low + LANES)));
        }
    }
}

static void bf16_pack_panel(const row_block *w, void *panel)
{
    float *words = panel;
    for (size_t k = 0; k < w->depth; k += PAIRED_CHANNELS, words += LANES * PANEL_WIDTH) {
        if (w->transposed)
            pair_columns(w, k, words);
        else
            pair_rows(w, k, words);
    }
}

INLINE void pairs_step(size_t rows, sum_tile sums, const int32_t *x, const float *w)
{
    vec weights[PANEL_VECTORS];
    EACH_VECTOR (j)
        weights[j] = vec_load(w + j * LANES);
    EACH (i, rows) {
        const vec input = (vec)splat_word(x[i * LANES]);
        EACH_VECTOR (j)
            sums[i][j] = pairs_add(sums[i][j], input, weights[j]);
    }
}

INLINE void bf16_multiply_rows(size_t rows, const tile_product *p)
{
    const int32_t *x = (const int32_t *)p->tile + p->from / 2 * TILE_ROWS;
    const float *w = (const float *)p->panel + p->from / 2 * PANEL_WIDTH;
    prefetcher ahead = prefetcher_for(p, 2 * PREFETCH_DEPTH);

    sum_tile sums;
    tile_begin(rows, sums, p);
    for (size_t at = p->from; at < p->to; at += PAIRED_CHANNELS, x += TILE_ROWS * LANES) {
        EACH (part, LANES / PREFETCH_DEPTH) {
            prefetch_round(&ahead);
#pragma GCC unroll 4
            for (size_t k = 0; k < PREFETCH_DEPTH; k++, w += PANEL_WIDTH)
                pairs_step(rows, sums, x + part * PREFETCH_DEPTH + k, w);
        }
    }
    tile_store(rows, sums, p->sums, PANEL_WIDTH);
}

static void bf16_multiply(const tile_product *p)
{
    WITH_CONSTANT_ROWS(p->rows, TILE_ROWS, bf16_multiply_rows, p);
}

static const gemm_kernel gemm_bf16 = {
    .tile_rows = TILE_ROWS,
    .panel_width = PANEL_WIDTH,
    .depth_unit = PAIRED_CHANNELS,
    .slice_depth = SLICE_BYTES / (PANEL_WIDTH * sizeof(uint16_t)),
    .block_rows = 180,
    .tile_bytes = bf16_tile_bytes,
    .panel_bytes = bf16_panel_bytes,
    .pack_tile = bf16_pack_tile,
    .pack_panel = bf16_pack_panel,
    .multiply = bf16_multiply,
};
