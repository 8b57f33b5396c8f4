/* The plain fp32 product: one multiply-add for each term, in order of depth. */
#pragma once

#include "kernels/simd/tile.h"

static size_t fp32_tile_bytes(size_t depth)
{
    return TILE_ROWS * depth * sizeof(float);
}

static size_t fp32_panel_bytes(size_t depth)
{
    return PANEL_WIDTH * depth * sizeof(float);
}

static void fp32_pack_tile(const row_block *x, void *tile)
{
    for (size_t k = 0; k < x->depth; k += LANES)
        for (size_t i = 0; i < x->rows; i++)
            vec_store((float *)tile + interleaved_at(TILE_ROWS, i, k),
                      vec_load_at(x->data + i * x->stride, k, x->depth, 0));
}

static void fp32_pack_panel(const row_block *w, void *panel)
{
    fill_panel(w, round_up(w->depth, LANES), panel);
}

INLINE void fp32_multiply_rows(size_t rows, const tile_product *p)
{
    const float *x = (const float *)p->tile + p->from * TILE_ROWS;
    const float *w = (const float *)p->panel + p->from * PANEL_WIDTH;
    const size_t rounds = (p->to - p->from) / LANES;
    prefetcher ahead = prefetcher_for(p, PREFETCH_DEPTH);

    sum_tile sums;
    tile_begin(rows, sums, p);
    for (size_t round = 0; round < rounds; round++, x += TILE_ROWS * LANES) {
        EACH (part, LANES / PREFETCH_DEPTH) {
            prefetch_round(&ahead);
#pragma GCC unroll 4
            for (size_t k = 0; k < PREFETCH_DEPTH; k++, w += PANEL_WIDTH)
                tile_step(rows, sums, x + part * PREFETCH_DEPTH + k, LANES, w);
        }
    }
    tile_store(rows, sums, p->sums, PANEL_WIDTH);
}

static void fp32_multiply(const tile_product *p)
{
    WITH_CONSTANT_ROWS(p->rows, TILE_ROWS, fp32_multiply_rows, p);
}

static const gemm_kernel gemm_fp32 = {
    .tile_rows = TILE_ROWS,
    .panel_width = PANEL_WIDTH,
    .depth_unit = LANES,
    .slice_depth = SLICE_BYTES / (PANEL_WIDTH * sizeof(float)),
    .block_rows = 120,
    .tile_bytes = fp32_tile_bytes,
    .panel_bytes = fp32_panel_bytes,
    .pack_tile = fp32_pack_tile,
    .pack_panel = fp32_pack_panel,
    .multiply = fp32_multiply,
};
