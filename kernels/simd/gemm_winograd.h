/* The fp32 product for cores whose adders would idle beside their multiply-add units.
 *
 * Winograd's inner product (1968) trades a multiplication for two additions:
 *
 *     x0 w0 + x1 w1 = (x0 + w1)(x1 + w0) - x0 x1 - w0 w1
 *
 * The last two terms belong to one row of x or of w, and are summed when it is packed. Taking half
 * of the depth this way fills both kinds of unit. The subtraction cancels, so each row is first
 * scaled to unit size, by a power of two; the error is then of the plain product's order. */
#pragma once

#include <math.h>

#include "kernels/simd/tile.h"

enum { WINOGRAD_ROWS = 5, WINOGRAD_PERIOD = 4 }; /* of every four channels, the first two pair up */

/* Heads each tile and panel. The values follow, laid out as for the plain product. */
typedef struct {
    float scale[PANEL_WIDTH]; /* of each row: what undoes its normalizing */
    float pairs[PANEL_WIDTH]; /* of each row: the sum of x0 x1 over its pairs, normalized */
    float values[];
} winograd_block;

static size_t winograd_tile_bytes(size_t depth)
{
    return sizeof(winograd_block) + WINOGRAD_ROWS * depth * sizeof(float);
}

static size_t winograd_panel_bytes(size_t depth)
{
    return sizeof(winograd_block) + PANEL_WIDTH * depth * sizeof(float);
}

/* Fills in row i's header, and returns the factor that normalizes it. */
static float winograd_measure(const row_block *block, size_t i, winograd_block *out)
{
    const float *row = block->data + i * block->stride;
    vec squares = {0}, neighbours = {0};
    for (size_t k = 0; k < block->depth; k += LANES) {
        const vec x = vec_load_at(row, k, block->depth, 0);
        squares += x * x;
        neighbours += x * vec_load_at(row, k + 1, block->depth, 0);
    }
    float pairs = 0;
    for (size_t lane = 0; lane < LANES; lane += WINOGRAD_PERIOD)
        pairs += neighbours[lane];

    /* A row too small to square, under 1e-19 or so, counts as zero. */
    const float size = sqrtf(2 * vec_sum(squares) / (float)block->depth);
    const float scale = ((vec)((ivec)splat(size) & 0x7F800000))[0]; /* its exponent alone */
    const float factor = scale > 0 ? 1 / scale : 0;
    out->scale[i] = scale;
    out->pairs[i] = pairs * factor * factor;
    return factor;
}

static void winograd_pack_tile(const row_block *x, void *packed)
{
    winograd_block *tile = packed;
    for (size_t i = 0; i < x->rows; i++) {
        const float factor = winograd_measure(x, i, tile);
        for (size_t k = 0; k < x->depth; k += LANES)
            vec_store(tile->values + interleaved_at(WINOGRAD_ROWS, i, k),
                      vec_load_at(x->data + i * x->stride, k, x->depth, 0) * factor);
    }
}

static void winograd_pack_panel(const row_block *w, void *packed)
{
    winograd_block *panel = memset(packed, 0, sizeof *panel);
    float factors[PANEL_WIDTH] = {0};
    for (size_t j = 0; j < w->rows; j++)
        factors[j] = winograd_measure(w, j, panel);

    transpose_into_panel(w, round_up(w->depth, LANES), panel->values);
    for (size_t k = 0; k < w->depth; k++) {
        float *step = panel->values + k * PANEL_WIDTH;
        EACH_VECTOR (j)
            vec_store(step + j * LANES, vec_load(step + j * LANES) * vec_load(factors + j * LANES));
        /* See winograd_step. */
        for (size_t j = PANEL_VECTORS - 1; k % WINOGRAD_PERIOD < 2 && j > 0; j--)
            vec_store(step + j * LANES,
                      vec_load(step + j * LANES) - vec_load(step + (j - 1) * LANES));
    }
}

/* Two steps along the depth at once. Each vector of w is stored less the one before it, so that the
 * factors build up in place, which frees the registers for a fifth row. */
INLINE void winograd_step(size_t rows, sum_tile sums, const float *x, const float *w)
{
    vec w0[PANEL_VECTORS], w1[PANEL_VECTORS];
    EACH_VECTOR (j) {
        w0[j] = vec_load(w + j * LANES);
        w1[j] = vec_load(w + PANEL_WIDTH + j * LANES);
    }
    EACH (i, rows) {
        vec left = splat(x[i * LANES]), right = splat(x[i * LANES + 1]);
        EACH_VECTOR (j) {
            left += w1[j];
            right += w0[j];
            sums[i][j] = vec_accumulate(sums[i][j], left, right);
        }
    }
}

INLINE void winograd_multiply_rows(size_t rows, const tile_product *p)
{
    const winograd_block *tile = p->tile, *panel = p->panel;
    const float *x = tile->values + p->from * WINOGRAD_ROWS;
    const float *w = panel->values + p->from * PANEL_WIDTH;
    const size_t rounds = (p->to - p->from) / LANES;
    prefetcher ahead = prefetcher_for(p, LANES);

    sum_tile sums;
    if (p->from == 0) {
        EACH (i, rows)
            EACH_VECTOR (j)
                sums[i][j] = -tile->pairs[i] - vec_load(panel->pairs + j * LANES);
    } else {
        tile_load(rows, sums, p->sums);
    }
    for (size_t round = 0; round < rounds; round++, x += WINOGRAD_ROWS * LANES) {
        prefetch_round(&ahead);
        UNROLL for (size_t k = 0; k < LANES;
                    k += WINOGRAD_PERIOD, w += WINOGRAD_PERIOD * PANEL_WIDTH)
        {
            winograd_step(rows, sums, x + k, w);
            tile_step(rows, sums, x + k + 2, LANES, w + 2 * PANEL_WIDTH);
            tile_step(rows, sums, x + k + 3, LANES, w + 3 * PANEL_WIDTH);
        }
    }
    if (p->to == p->depth) {
        EACH (i, rows)
            EACH_VECTOR (j)
                sums[i][j] *= tile->scale[i] * vec_load(panel->scale + j * LANES);
    }
    tile_store(rows, sums, p->sums, PANEL_WIDTH);
}

static void winograd_multiply(const tile_product *p)
{
    WITH_CONSTANT_ROWS(p->rows, WINOGRAD_ROWS, winograd_multiply_rows, p);
}

static const gemm_kernel gemm_winograd = {
    .tile_rows = WINOGRAD_ROWS,
    .panel_width = PANEL_WIDTH,
    .depth_unit = LANES,
    .slice_depth = SLICE_BYTES / (PANEL_WIDTH * sizeof(float)),
    .block_rows = 80,
    .tile_bytes = winograd_tile_bytes,
    .panel_bytes = winograd_panel_bytes,
    .pack_tile = winograd_pack_tile,
    .pack_panel = winograd_pack_panel,
    .multiply = winograd_multiply,
};
