#include "kernels/gemm.h"

#include <math.h>
#include <omp.h>

#include "base/numbers.h"

static size_t padded_depth(const packed_matrix *w)
{
    return round_up(w->depth, w->kernel->depth_unit);
}

bool gemm_allocate(packed_matrix *w, const gemm_kernel *kernel, size_t outputs, size_t depth,
                   arena *memory, error *err)
{
    *w = (packed_matrix){kernel, outputs, depth,
                         .panel_count = divide_up(outputs, kernel->panel_width)};
    w->panel_bytes = round_up(kernel->panel_bytes(padded_depth(w)), CACHE_LINE);
    if (kernel->equalized) {
        if (!(w->weight_gain = arena_alloc(memory, 2 * depth, sizeof(float), err)))
            return false;
        w->input_gain = w->weight_gain + depth;
    }
    w->panels = arena_alloc(memory, w->panel_count, w->panel_bytes, err);
    return w->panels;
}

void gemm_equalize(packed_matrix *w, const float *sample, size_t rows)
{
    if (!w->input_gain)
        return;
    float *squares = memset(w->input_gain, 0, w->depth * sizeof(float));
    for (size_t i = 0; i < rows; i++, sample += w->depth)
#pragma omp simd
        for (size_t k = 0; k < w->depth; k++)
            squares[k] += sample[k] * sample[k];

    double mean = 0;
    for (size_t k = 0; k < w->depth; k++)
        mean += squares[k] / (double)w->depth;
    for (size_t k = 0; k < w->depth; k++) {
        /* The floor is for a column that is zero in the sample alone. */
        w->input_gain[k] = mean > 0 ? (float)fmax(sqrt(squares[k] / mean), 1. / 32) : 1;
        w->weight_gain[k] = 1 / w->input_gain[k];
    }
}

static size_t panel_rows(const packed_matrix *w, size_t panel)
{
    return min_size(w->kernel->panel_width, w->outputs - panel * w->kernel->panel_width);
}

void gemm_pack(packed_matrix *w, size_t panel, const float *rows)
{
    const row_block block = {rows, panel_rows(w, panel), w->depth, w->depth,
                             .gain = w->weight_gain};
    w->kernel->pack_panel(&block, w->panels + panel * w->panel_bytes);
}

void gemm_pack_all(packed_matrix *w, const float *rows, size_t stride, bool transposed, int threads)
{
    const size_t step = w->kernel->panel_width * (transposed ? 1 : stride);
#pragma omp parallel for schedule(static) num_threads(threads)
    for (size_t panel = 0; panel < w->panel_count; panel++) {
        const row_block block = {rows + panel * step, panel_rows(w, panel), w->depth, stride,
                                 .transposed = transposed};
        w->kernel->pack_panel(&block, w->panels + panel * w->panel_bytes);
    }
}

/* Rows [first, first + rows) of x, packed. */
typedef struct {
    char *tiles;
    size_t first, rows, tile_count, tile_bytes;
} packed_rows;

static epilogue epilogue_at(const epilogue *out, size_t row, size_t column)
{
    const size_t offset = row * out->stride + column;
    return (epilogue){
        .bias = out->bias ? out->bias + column : nullptr,
        .act = out->act,
        .residual = out->residual ? out->residual + offset : nullptr,
        .y = out->y + offset,
        .stride = out->stride,
        .before = out->before ? out->before + offset : nullptr,
    };
}

/* A tile's rows lie far apart, where the hardware does not look ahead. */
static void prefetch_epilogue(const epilogue *out, size_t rows)
{
    for (size_t i = 0; i < rows; i++) {
        __builtin_prefetch(out->y + i * out->stride, 1);
        if (out->residual)
            __builtin_prefetch(out->residual + i * out->stride);
    }
}

/* Each slice of the panel meets every tile while it is in L1. Meanwhile the tiles share the work of
 * prefetching the next slice, so that even a short text hides the weights' trip from memory. */
static void multiply_panel(const kernel_set *kernels, const packed_rows *x, const packed_matrix *w,
                           size_t panel, float *sums, const epilogue *out)
{
    const gemm_kernel *kernel = w->kernel;
    const size_t depth = padded_depth(w), width = kernel->panel_width;
    const size_t slice = min_size(depth, kernel->slice_depth);
    const char *weights = w->panels + panel * w->panel_bytes;
    tile_product step = {.panel = weights, .depth = depth};
    step.ahead_step = divide_up(256 * w->panel_bytes, depth * x->tile_count);

    for (; step.from < depth; step.from = step.to) {
        step.to = min_size(step.from + slice, depth);
        step.ahead = weights + w->panel_bytes * step.to / depth;
        for (size_t t = 0; t < x->tile_count; t++, step.ahead += step.ahead_step * slice / 256) {
            const size_t row = t * kernel->tile_rows;
            step.tile = x->tiles + t * x->tile_bytes;
            step.rows = min_size(kernel->tile_rows, x->rows - row);
            step.sums = sums + row * width;
            if (step.to < depth) {
                kernel->multiply(&step);
                continue;
            }
            const epilogue part = epilogue_at(out, x->first + row, panel * width);
            prefetch_epilogue(&part, step.rows);
            kernel->multiply(&step);
            kernels->finish(step.sums, width, step.rows, panel_rows(w, panel), &part);
        }
    }
}

bool gemm(const kernel_set *kernels, int threads, const float *x, size_t rows,
          const packed_matrix *w, const epilogue *out, arena *scratch, error *err)
{
    if (rows == 0)
        return true;
    const gemm_kernel *kernel = w->kernel;
    const size_t block_tiles =
        divide_up(divide_up(rows, divide_up(rows, kernel->block_rows)), kernel->tile_rows);
    const size_t block_rows = block_tiles * kernel->tile_rows;
    const size_t tile_bytes = round_up(kernel->tile_bytes(padded_depth(w)), CACHE_LINE);
    const size_t sums_size = round_up(block_rows * kernel->panel_width, CACHE_LINE);

    const arena_mark mark = arena_here(scratch);
    char *tiles = arena_alloc(scratch, block_tiles, tile_bytes, err);
    float *sums = arena_alloc(scratch, (size_t)threads * sums_size, sizeof(float), err);
    const bool ok = tiles && sums;

#pragma omp parallel num_threads(threads)
    for (size_t first = 0; ok && first < rows; first += block_rows) {
        packed_rows block = {tiles, first, min_size(block_rows, rows - first), 0, tile_bytes};
        block.tile_count = divide_up(block.rows, kernel->tile_rows);
#pragma omp for schedule(static)
        for (size_t t = 0; t < block.tile_count; t++) {
            const size_t row = first + t * kernel->tile_rows;
            const row_block tile = {x + row * w->depth, min_size(kernel->tile_rows, rows - row),
                                    w->depth, w->depth, .gain = w->input_gain};
            kernel->pack_tile(&tile, tiles + t * tile_bytes);
        }
        /* Long runs of panels keep the prefetching useful; short last ones even out the end. */
#pragma omp for schedule(guided)
        for (size_t panel = 0; panel < w->panel_count; panel++)
            multiply_panel(kernels, &block, w, panel, sums + omp_get_thread_num() * sums_size, out);
    }
    arena_rewind(scratch, mark);
    return ok;
}
