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

#include "kernels/simd/tile.h"

enum { WINOGRAD_ROWS = 5, WINOGRAD_PERIOD = 4 }; /* of every four channels, the first two pair up */

typedef uint64_t lane_pairs __attribute__((vector_size(4 * LANES)));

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

/* For rows with these sums of squares: the power of two that undoes their normalizing, and the
 * factor that does it. A row too small to square, under 1e-19 or so, counts as zero. */
INLINE vec winograd_scale(vec squares, size_t depth, vec *factor)
{
    const ivec exponent = (ivec)(squares * (2 / (float)depth)) & 0x7F800000;
    const vec scale = (vec)(((exponent >> 1) + (0x3F800000 >> 1)) & 0x7F800000); /* its root */
    *factor = (vec)((ivec)(1 / scale) & (exponent > 0));
    return (vec)((ivec)scale & (exponent > 0));
}

static void winograd_pack_tile(const row_block *x, void *packed)
{
    winograd_block *tile = packed;
    for (size_t i = 0; i < x->rows; i++) {
        const float *row = x->data + i * x->stride;
        vec squares = {}, neighbours = {}, factor;
        for (size_t k = 0; k < x->depth; k += LANES) {
            const vec v = vec_load_at(row, k, x->depth, 0);
            squares += v * v;
            neighbours += v * (vec)((lane_pairs)v >> 32);
        }
        tile->scale[i] = winograd_scale(splat(vec_sum(squares)), x->depth, &factor)[0];
        float pairs = neighbours[0];
        for (size_t lane = WINOGRAD_PERIOD; lane < LANES; lane += WINOGRAD_PERIOD)
            pairs += neighbours[lane];
        tile->pairs[i] = pairs * factor[0] * factor[0];
        for (size_t k = 0; k < x->depth; k += LANES)
            vec_store(tile->values + interleaved_at(WINOGRAD_ROWS, i, k),
                      vec_load_at(row, k, x->depth, 0) * factor);
    }
}

static void winograd_pack_panel(const row_block *w, void *packed)
{
    winograd_block *panel = packed;
    const size_t depth = round_up(w->depth, LANES);
    fill_panel(w, depth, panel->values);

    vec squares[PANEL_VECTORS] = {}, pairs[PANEL_VECTORS] = {}, factors[PANEL_VECTORS];
    for (size_t k = 0; k < depth; k += WINOGRAD_PERIOD) {
        EACH_VECTOR (j) {
            vec v[WINOGRAD_PERIOD];
            EACH (i, WINOGRAD_PERIOD)
                v[i] = vec_load(panel->values + (k + i) * PANEL_WIDTH + j * LANES);
            squares[j] += vec_fma(v[0], v[0], v[1] * v[1]) + vec_fma(v[2], v[2], v[3] * v[3]);
            pairs[j] += v[0] * v[1];
        }
    }
    EACH_VECTOR (j) {
        vec_store(panel->scale + j * LANES, winograd_scale(squares[j], w->depth, &factors[j]));
        vec_store(panel->pairs + j * LANES, pairs[j] * factors[j] * factors[j]);
    }
    for (size_t k = 0; k < depth; k += WINOGRAD_PERIOD) {
        EACH (i, WINOGRAD_PERIOD) {
            float *step = panel->values + (k + i) * PANEL_WIDTH;
            vec v[PANEL_VECTORS];
            EACH_VECTOR (j) {
                v[j] = vec_load(step + j * LANES) * factors[j];
                /* See winograd_step. */
                vec_store(step + j * LANES, i < 2 && j > 0 ? v[j] - v[j - 1] : v[j]);
            }
        }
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
    prefetcher ahead = prefetcher_for(p, PREFETCH_DEPTH);

    sum_tile sums;
    if (p->from == 0) {
        EACH (i, rows)
            EACH_VECTOR (j)
                sums[i][j] = -tile->pairs[i] - vec_load(panel->pairs + j * LANES);
    } else {
        tile_load(rows, sums, p->sums);
    }
    for (size_t round = 0; round < rounds; round++, x += WINOGRAD_ROWS * LANES) {
        UNROLL for (size_t k = 0; k < LANES;
                    k += WINOGRAD_PERIOD, w += WINOGRAD_PERIOD * PANEL_WIDTH)
        {
            if (k % PREFETCH_DEPTH == 0)
                prefetch_round(&ahead);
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
