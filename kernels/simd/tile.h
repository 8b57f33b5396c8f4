/* A tile of fp32 sums in registers, and the layouts that feed it. */
#pragma once

#include "kernels/simd/vector.h"
#include "kernels/transpose.h"

typedef vec sum_tile[TILE_ROWS][PANEL_VECTORS];

/* One step along the depth: sums += x ⊗ w, where x[i * x_stride] belongs to row i. */
INLINE void tile_step(size_t rows, sum_tile sums, const float *x, size_t x_stride, const float *w)
{
    vec weights[PANEL_VECTORS];
    EACH_VECTOR (j)
        weights[j] = vec_load(w + j * LANES);
    EACH (i, rows) {
        const vec input = splat(x[i * x_stride]);
        EACH_VECTOR (j)
            sums[i][j] = vec_accumulate(sums[i][j], input, weights[j]);
    }
}

INLINE void tile_clear(size_t rows, sum_tile sums)
{
    EACH (i, rows)
        EACH_VECTOR (j)
            sums[i][j] = splat(0);
}

INLINE void tile_load(size_t rows, sum_tile sums, const float *from)
{
    EACH (i, rows)
        EACH_VECTOR (j)
            sums[i][j] = vec_load(from + i * PANEL_WIDTH + j * LANES);
}

/* From nothing, or from the earlier slices. */
INLINE void tile_begin(size_t rows, sum_tile sums, const tile_product *p)
{
    if (p->from == 0)
        tile_clear(rows, sums);
    else
        tile_load(rows, sums, p->sums);
}

INLINE void tile_store(size_t rows, sum_tile sums, float *to, size_t stride)
{
    EACH (i, rows)
        EACH_VECTOR (j)
            vec_store(to + i * stride + j * LANES, sums[i][j]);
}

/* Lays w out as a panel, [padded_depth, PANEL_WIDTH]. */
static void fill_panel(const row_block *w, size_t padded_depth, float *panel)
{
    enum { AHEAD = 24 }; /* the rows lie far apart, where the hardware does not look */
    if (w->rows < PANEL_WIDTH || w->depth < padded_depth)
        memset(panel, 0, padded_depth * PANEL_WIDTH * sizeof *panel);
    if (!w->transposed) {
        transpose(w->data, w->rows, w->depth, w->stride, panel, PANEL_WIDTH);
        return;
    }
    for (size_t k = 0; k < w->depth; k++, panel += PANEL_WIDTH) {
        const float *step = w->data + k * w->stride;
        EACH_VECTOR (j) {
            __builtin_prefetch(step + AHEAD * w->stride + j * LANES);
            vec_store(panel + j * LANES, vec_load_at(step, j * LANES, w->rows, 0));
        }
    }
}

/* Rows take turns a vector at a time, [depth / LANES, tile_rows, LANES], which makes one stream of
 * them with no transposing. This is where channel k, a multiple of LANES, of a row goes. */
INLINE size_t interleaved_at(size_t tile_rows, size_t row, size_t k)
{
    return k * tile_rows + row * LANES;
}
