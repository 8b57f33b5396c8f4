/* The vocabulary that the kernels in this folder are written in, once for all instruction sets.
 *
 * Before including it, an instruction set's file defines:
 *   LANES            floats in a vector
 *   PANEL_VECTORS    vectors across a tile of sums
 *   SLICE_BYTES      how much of a panel to keep in L1
 *   ACTIVATION_ZERO  the byte that stands for a zero activation
 * and afterwards the functions declared below. The rest is the compiler's vector arithmetic. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/numbers.h"
#include "kernels/sets.h"

#define INLINE [[gnu::always_inline]] static inline
#define UNROLL _Pragma("GCC unroll 16")
#define EACH(i, count) UNROLL for (size_t i = 0; (i) < (count); (i)++)
#define EACH_VECTOR(j) EACH (j, PANEL_VECTORS)

enum { TILE_ROWS = 6, PANEL_WIDTH = PANEL_VECTORS * LANES };

typedef float vec __attribute__((vector_size(4 * LANES)));
typedef int32_t ivec __attribute__((vector_size(4 * LANES)));
typedef uint32_t uvec __attribute__((vector_size(4 * LANES)));

INLINE vec vec_fma(vec a, vec b, vec c);          /* a b + c, rounded once */
INLINE vec vec_max(vec a, vec b);                 /* a NaN in b comes through */
INLINE vec vec_min(vec a, vec b);                 /* likewise */
INLINE vec vec_accumulate(vec sum, vec a, vec b); /* vec_fma, for the inner loops */
INLINE float vec_sum(vec v);
INLINE float vec_peak(vec v);
INLINE uint32_t vec_marks(ivec holds); /* of a comparison: one bit for each lane */

/* Adds to each word of `sums` the products of the four bytes of x and of w there. */
INLINE void dot_add(ivec sums[PANEL_VECTORS], ivec x, const ivec w[PANEL_VECTORS]);
INLINE ivec dot_total(ivec sums);

/* Calls `function(rows, ...)` with `rows` as a constant, so that its sums can live in registers. */
#define WITH_CONSTANT_ROWS(rows, most, function, ...) \
    do {                                              \
        if ((rows) == (most))                         \
            function(most, __VA_ARGS__);              \
        else if ((rows) == 5 && (most) > 5)           \
            function(5, __VA_ARGS__);                 \
        else if ((rows) == 4 && (most) > 4)           \
            function(4, __VA_ARGS__);                 \
        else if ((rows) == 3)                         \
            function(3, __VA_ARGS__);                 \
        else if ((rows) == 2)                         \
            function(2, __VA_ARGS__);                 \
        else                                          \
            function(1, __VA_ARGS__);                 \
    } while (0)

INLINE vec splat(float x)
{
    return x - (vec){};
}

INLINE ivec splat_word(int32_t x)
{
    return x - (ivec){};
}

INLINE ivec lane_numbers(void)
{
    ivec numbers = {};
    EACH (i, LANES)
        numbers[i] = (int32_t)i;
    return numbers;
}

INLINE vec vec_load(const float *from)
{
    vec v;
    memcpy(&v, from, sizeof v);
    return v;
}

INLINE void vec_store(float *to, vec v)
{
    memcpy(to, &v, sizeof v);
}

/* From a row of `size` floats; lanes past its end get `filler`. Nothing past the end is read. */
INLINE vec vec_load_at(const float *row, size_t at, size_t size, float filler)
{
    if (__builtin_expect(at + LANES <= size, 1))
        return vec_load(row + at);
    float lanes[LANES];
    for (size_t i = 0; i < LANES; i++)
        lanes[i] = at + i < size ? row[at + i] : filler;
    return vec_load(lanes);
}

INLINE void vec_store_at(float *row, size_t at, size_t size, vec v)
{
    if (__builtin_expect(at + LANES <= size, 1)) {
        vec_store(row + at, v);
    } else if (at < size) {
        float lanes[LANES];
        vec_store(lanes, v);
        memcpy(row + at, lanes, (size - at) * sizeof *row);
    }
}

INLINE vec vec_abs(vec v)
{
    return (vec)((ivec)v & INT32_MAX);
}

/* Adding it to a float under 2^22 leaves the nearest integer in the low bits. */
static constexpr float ROUNDER = 0x1.8p23f;

/* A tile's share of the next slice, fetched a little in each round of its loop. More at once would
 * take issue slots that the arithmetic needs. */
typedef struct {
    const char *at;
    size_t step;
} prefetcher;

/* PREFETCH_DEPTH is a round of the fp32 products. */
enum { PREFETCH_LINES = PANEL_WIDTH / 8, PREFETCH_DEPTH = LANES < 8 ? LANES : 8 };

INLINE prefetcher prefetcher_for(const tile_product *p, size_t round_depth)
{
    return (prefetcher){p->ahead,
                        min_size(divide_up(p->ahead_step * round_depth, 256), 64 * PREFETCH_LINES)};
}

/* Where many tiles share the work, two lines are enough. */
INLINE void prefetch_round(prefetcher *ahead)
{
    EACH (line, PREFETCH_LINES) {
        if (line == 2 && ahead->step <= 64 * line)
            break;
        __builtin_prefetch(ahead->at + 64 * line, 0, 2);
    }
    ahead->at += ahead->step;
}
