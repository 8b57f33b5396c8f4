/* Attention for one head, forward and backward, as small products on one tile of sums. */
#pragma once

#include "kernels/simd/rowwise.h"
#include "kernels/simd/tile.h"

/* The right side of a product, [depth, columns], as [columns / PANEL_WIDTH, depth, PANEL_WIDTH]. */
typedef struct {
    float *data;
    size_t depth, columns;
} panels;

/* The left side: element (i, k) is data[i * row_step + k * depth_step]. */
typedef struct {
    const float *data;
    size_t rows, row_step, depth_step;
} strided;

/* Of x, which is [rows, h->size]. */
static panels panels_of(const attention_head *h, const float *x, size_t rows, float *room)
{
    for (size_t i = 0; i < rows; i++)
        for (size_t d = 0; d < h->size; d += PANEL_WIDTH)
            EACH_VECTOR (j)
                vec_store(room + d * rows + i * PANEL_WIDTH + j * LANES,
                          vec_load_at(x + i * h->stride, d + j * LANES, h->size, 0));
    return (panels){room, rows, h->size};
}

/* Of xᵀ, where x is [h->keys, h->size]. */
static panels panels_of_transpose(const attention_head *h, const float *x, float *room)
{
    for (size_t key = 0; key < h->keys; key += PANEL_WIDTH) {
        const row_block rows = {x + key * h->stride, min_size(PANEL_WIDTH, h->keys - key), h->size,
                                .stride = h->stride};
        fill_panel(&rows, h->size, room + key * h->size);
    }
    /* The padding's columns count, so that scores are stored in whole vectors. */
    return (panels){room, h->size, round_up(h->keys, PANEL_WIDTH)};
}

INLINE void multiply_tile(size_t rows, strided x, panels w, const float *scales, float *y,
                          size_t y_stride)
{
    for (size_t column = 0; column < w.columns; column += PANEL_WIDTH) {
        sum_tile sums;
        tile_clear(rows, sums);
#pragma GCC unroll 2
        for (size_t k = 0; k < w.depth; k++)
            tile_step(rows, sums, x.data + k * x.depth_step, x.row_step,
                      w.data + column * w.depth + k * PANEL_WIDTH);
        EACH (i, rows)
            EACH_VECTOR (j)
                vec_store_at(y + i * y_stride, column + j * LANES, w.columns,
                             sums[i][j] * scales[i]);
    }
}

/* y = x w. Row i of each tile is multiplied by scales[i]. */
static void multiply(strided x, panels w, const float scales[TILE_ROWS], float *y, size_t y_stride)
{
    for (size_t first = 0; first < x.rows; first += TILE_ROWS) {
        const size_t rows = min_size(TILE_ROWS, x.rows - first);
        const strided tile = {x.data + first * x.row_step, rows, x.row_step, x.depth_step};
        WITH_CONSTANT_ROWS(rows, TILE_ROWS, multiply_tile, tile, w, scales, y + first * y_stride,
                           y_stride);
    }
}

#define SAME_SCALES(scale) ((const float[TILE_ROWS]){scale, scale, scale, scale, scale, scale})

/* Softmax's numerators for some queries, [rows, keys.columns], and what normalizes each row. */
static void weigh(const attention_head *h, size_t first, size_t rows, panels keys, float *weights,
                  float *shares)
{
    const float scale = 1 / sqrtf((float)h->size);
    multiply((strided){h->q + first * h->stride, rows, h->stride, 1}, keys, SAME_SCALES(scale),
             weights, keys.columns);

    const size_t last = (h->keys - 1) / LANES * LANES;
    const ivec is_padding = lane_numbers() + (int32_t)last >= (int32_t)h->keys;
    for (size_t i = 0; i < rows; i++, weights += keys.columns) {
        vec_store(weights + last,
                  vec_load(weights + last) + (vec)(is_padding & (ivec)splat(-INFINITY)));
        shares[i] = 1 / exponentiate(weights, last + LANES);
    }
}

INLINE vec kept_at(const attention_head *h, size_t query, size_t key)
{
    return h->keep ? vec_load_at(h->keep + query * h->keys, key, h->keys, 0) : splat(1);
}

/* A tile of queries at a time, so the scores never leave L1. */
static void attention(const attention_head *h, float *scratch)
{
    const panels keys = panels_of_transpose(h, h->k, scratch);
    const panels values = panels_of(h, h->v, h->keys, keys.data + keys.columns * h->size);
    float *weights = values.data + round_up(h->size, PANEL_WIDTH) * h->keys;

    for (size_t first = 0; first < h->queries; first += TILE_ROWS) {
        const size_t rows = min_size(TILE_ROWS, h->queries - first);
        float shares[TILE_ROWS];
        weigh(h, first, rows, keys, weights, shares);
        for (size_t i = 0; h->keep && i < rows; i++) {
            float *row = weights + i * keys.columns;
            for (size_t j = 0; j < h->keys; j += LANES)
                vec_store(row + j, vec_load(row + j) * kept_at(h, first + i, j));
        }
        multiply((strided){weights, rows, keys.columns, 1}, values, shares,
                 h->y + first * h->stride, h->stride);
    }
}

/* For one query. In: softmax's numerators, and the gradient of the weights that were applied.
 * Out: those weights, and the gradient of the scores, p ∘ (dp - p · dp). */
static void softmax_backward(const attention_head *h, size_t query, float share, float *weights,
                             float *d)
{
    vec dot = {};
    for (size_t j = 0; j < h->keys; j += LANES)
        dot += vec_load(weights + j) * share * vec_load(d + j) * kept_at(h, query, j);
    const float expected = vec_sum(dot);
    for (size_t j = 0; j < h->keys; j += LANES) {
        const vec p = vec_load(weights + j) * share, kept = kept_at(h, query, j);
        vec_store(d + j, p * (vec_load(d + j) * kept - expected));
        vec_store(weights + j, p * kept);
    }
}

/* The weights are computed again, which is cheaper than keeping them. */
static void attention_backward(const attention_head *h, const attention_gradients *d,
                               float *scratch)
{
    const size_t width = round_up(h->keys, PANEL_WIDTH);
    float *weights = scratch, *d_scores = weights + h->queries * width,
          *room = d_scores + h->queries * width;
    multiply((strided){h->y, h->queries, h->stride, 1}, panels_of_transpose(h, h->v, room),
             SAME_SCALES(1), d_scores, width);

    const panels keys = panels_of_transpose(h, h->k, room);
    for (size_t first = 0; first < h->queries; first += TILE_ROWS) {
        const size_t rows = min_size(TILE_ROWS, h->queries - first);
        float shares[TILE_ROWS];
        weigh(h, first, rows, keys, weights + first * width, shares);
        for (size_t i = first; i < first + rows; i++)
            softmax_backward(h, i, shares[i - first], weights + i * width, d_scores + i * width);
    }

    const float scale = 1 / sqrtf((float)h->size);
    multiply((strided){weights, h->keys, 1, width}, panels_of(h, h->y, h->queries, room),
             SAME_SCALES(1), d->v, h->stride);
    multiply((strided){d_scores, h->queries, width, 1}, panels_of(h, h->k, h->keys, room),
             SAME_SCALES(scale), d->q, h->stride);
    multiply((strided){d_scores, h->keys, 1, width}, panels_of(h, h->q, h->queries, room),
             SAME_SCALES(scale), d->k, h->stride);
}
