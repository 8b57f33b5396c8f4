/* The int8 product, in the format of kernels/int8.h. */
#pragma once

#include "kernels/int8.h"
#include "kernels/simd/vector.h"

enum { WORD_VECTORS = INT8_WORDS / LANES };

/* One block of each row of a tile. */
typedef struct {
    int32_t words[WORD_VECTORS][TILE_ROWS][LANES]; /* bytes offset by ACTIVATION_ZERO */
    float scale[16];                               /* padded to a cache line */
} int8_tile_block;

/* One block of each row of a panel. */
typedef struct {
    int32_t start[PANEL_WIDTH]; /* the sums that cancel ACTIVATION_ZERO's part */
    int32_t words[INT8_WORDS][PANEL_WIDTH];
    float scale[PANEL_WIDTH];
} int8_panel_block;

static size_t int8_tile_bytes(size_t depth)
{
    return depth / INT8_BLOCK * sizeof(int8_tile_block);
}

static size_t int8_panel_bytes(size_t depth)
{
    return depth / INT8_BLOCK * sizeof(int8_panel_block);
}

/* The channels of word vector v, one vector for each byte. */
INLINE void load_channels(const float *row, const float *gain, size_t size, size_t v, vec x[4])
{
    EACH (byte, 4) {
        const size_t k = byte * INT8_WORDS + v * LANES;
        x[byte] = vec_load_at(row, k, size, 0) * vec_load_at(gain, k, size, 0);
    }
}

/* In two sweeps, so that no row waits for its own square root and division. */
INLINE void quantize_channels(const row_block *b, size_t k, size_t size, float *scales,
                              ivec words[][WORD_VECTORS])
{
    float inverses[PANEL_WIDTH];
    vec x[4];
    for (size_t i = 0; i < b->rows; i++) {
        vec low = {}, high = {}, pairs = {};
        EACH (v, WORD_VECTORS) {
            load_channels(b->data + i * b->stride + k, b->gain + k, size, v, x);
            low += vec_fma(x[0], x[0], x[1] * x[1]);
            high += vec_fma(x[2], x[2], x[3] * x[3]);
            pairs = vec_max(pairs,
                            vec_max(vec_abs(x[0]) + vec_abs(x[1]), vec_abs(x[2]) + vec_abs(x[3])));
        }
        scales[i] = int8_scale(vec_sum(low), vec_sum(high), vec_peak(pairs));
        inverses[i] = 1 / scales[i];
    }
    for (size_t i = 0; i < b->rows; i++) {
        EACH (v, WORD_VECTORS) {
            load_channels(b->data + i * b->stride + k, b->gain + k, size, v, x);
            uvec word = {};
            EACH (byte, 4)
                word |= ((uvec)(x[byte] * inverses[i] + ROUNDER) & 0xFF) << (8 * byte);
            words[i][v] = (ivec)word;
        }
    }
}

/* Each row's block at channel k, as signed bytes and a scale. Whole blocks get code without bounds
 * checks. */
static void quantize(const row_block *b, size_t k, float *scales, ivec words[][WORD_VECTORS])
{
    if (k + INT8_BLOCK <= b->depth)
        quantize_channels(b, k, INT8_BLOCK, scales, words);
    else
        quantize_channels(b, k, b->depth - k, scales, words);
}

INLINE ivec load_words(const int32_t *from)
{
    return (ivec)vec_load((const float *)from);
}

INLINE ivec zero_activations(void)
{
    return splat_word((int32_t)(ACTIVATION_ZERO * 0x01010101u));
}

static void int8_pack_tile(const row_block *x, void *tile)
{
    int8_tile_block *block = tile;
    for (size_t k = 0; k < x->depth; k += INT8_BLOCK, block++) {
        ivec words[TILE_ROWS][WORD_VECTORS];
        quantize(x, k, block->scale, words);
        for (size_t i = 0; i < x->rows; i++)
            EACH (v, WORD_VECTORS)
                vec_store((float *)block->words[v][i], (vec)(words[i][v] ^ zero_activations()));
    }
}

static void int8_pack_panel(const row_block *w, void *panel)
{
    typedef int8_t bytes __attribute__((vector_size(sizeof(ivec))));
    int8_panel_block *block = panel;
    for (size_t k = 0; k < w->depth; k += INT8_BLOCK, block++) {
        if (w->rows < PANEL_WIDTH)
            memset(block, 0, sizeof *block);
        ivec words[PANEL_WIDTH][WORD_VECTORS];
        quantize(w, k, block->scale, words);
        for (size_t j = 0; j < w->rows; j++)
            EACH (v, WORD_VECTORS)
                EACH (lane, LANES)
                    block->words[v * LANES + lane][j] = words[j][v][lane];

        ivec start[PANEL_VECTORS] = {};
        for (size_t word = 0; word < INT8_WORDS; word++) {
            ivec negated[PANEL_VECTORS];
            EACH_VECTOR (j)
                negated[j] = (ivec)(-(bytes)load_words(&block->words[word][j * LANES]));
            dot_add(start, zero_activations(), negated);
        }
        memcpy(block->start, start, sizeof start);
    }
}

INLINE void int8_multiply_rows(size_t rows, const tile_product *p)
{
    const int8_tile_block *x = (const int8_tile_block *)p->tile + p->from / INT8_BLOCK;
    const int8_panel_block *w = (const int8_panel_block *)p->panel + p->from / INT8_BLOCK;
    const size_t blocks = (p->to - p->from) / INT8_BLOCK;
    prefetcher ahead = prefetcher_for(p, INT8_BLOCK / WORD_VECTORS / 2);
    alignas(64) static const float zeros[TILE_ROWS * PANEL_WIDTH];
    float *const sums = p->sums;
    const float *so_far = p->from == 0 ? zeros : sums;

    for (const int8_tile_block *end = x + blocks; x < end; x++, w++, so_far = sums) {
        ivec dots[TILE_ROWS][PANEL_VECTORS];
        EACH (i, rows)
            EACH_VECTOR (j)
                dots[i][j] = load_words(&w->start[j * LANES]);

#pragma GCC unroll 1
        for (size_t v = 0; v < WORD_VECTORS; v++) {
            prefetch_round(&ahead); /* twice, as int8 goes through its weights sooner */
            prefetch_round(&ahead);
#pragma GCC unroll 4
            for (size_t lane = 0; lane < LANES; lane++) {
                ivec weights[PANEL_VECTORS];
                EACH_VECTOR (j)
                    weights[j] = load_words(&w->words[v * LANES + lane][j * LANES]);
                EACH (i, rows)
                    dot_add(dots[i], splat_word(x->words[v][i][lane]), weights);
            }
        }

        EACH (i, rows) {
            EACH_VECTOR (j) {
                const size_t at = i * PANEL_WIDTH + j * LANES;
                const vec dot = __builtin_convertvector(dot_total(dots[i][j]), vec);
                const vec scaled = dot * vec_load(&w->scale[j * LANES]);
                vec_store(sums + at, vec_fma(scaled, splat(x->scale[i]), vec_load(so_far + at)));
            }
        }
    }
}

static void int8_multiply(const tile_product *p)
{
    WITH_CONSTANT_ROWS(p->rows, TILE_ROWS, int8_multiply_rows, p);
}

static const gemm_kernel gemm_int8 = {
    .tile_rows = TILE_ROWS,
    .panel_width = PANEL_WIDTH,
    .depth_unit = INT8_BLOCK,
    .slice_depth = SLICE_BYTES / (PANEL_WIDTH * INT8_BLOCK) * INT8_BLOCK,
    .block_rows = 300,
    .equalized = true,
    .tile_bytes = int8_tile_bytes,
    .panel_bytes = int8_panel_bytes,
    .pack_tile = int8_pack_tile,
    .pack_panel = int8_pack_panel,
    .multiply = int8_multiply,
};
