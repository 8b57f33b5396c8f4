/* A tile and a panel are plain matrices here, large enough for sgemm to do its own blocking. Unlike
 * our kernels, it may round a row differently beside other rows. */
#include <cblas.h>
#include <omp.h>
#include <stdint.h>

#include "kernels/sets.h"

enum { TILE_ROWS = 256, PANEL_WIDTH = 384 };

static size_t tile_bytes(size_t depth)
{
    return TILE_ROWS * depth * sizeof(float);
}

static size_t panel_bytes(size_t depth)
{
    return PANEL_WIDTH * depth * sizeof(float);
}

static void pack_tile(const row_block *x, void *tile)
{
    pack_plain(x, x->rows, tile);
}

static void pack_panel(const row_block *w, void *panel)
{
    pack_plain(w, PANEL_WIDTH, panel);
}

static void multiply(const tile_product *p)
{
    /* The threads are gemm()'s. This setting ends with its parallel region. */
    omp_set_num_threads(1);
    const int depth = (int)p->depth;
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)p->rows, PANEL_WIDTH, depth, 1,
                p->tile, depth, p->panel, depth, 0, p->sums, PANEL_WIDTH);
}

const gemm_kernel gemm_blas = {
    .tile_rows = TILE_ROWS,
    .panel_width = PANEL_WIDTH,
    .depth_unit = 1,
    .slice_depth = SIZE_MAX,
    .block_rows = 2 * TILE_ROWS,
    .tile_bytes = tile_bytes,
    .panel_bytes = panel_bytes,
    .pack_tile = pack_tile,
    .pack_panel = pack_panel,
    .multiply = multiply,
};
