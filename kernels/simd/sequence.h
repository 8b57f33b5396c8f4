/* Kernels that run along a text's words: a word-CNN's windows and an LSTM's steps. */
#pragma once

#include "kernels/simd/functions.h"

enum { BAND_VECTORS = BAND_UNIT / LANES };

/* Once a NaN is the peak, it stays. */
INLINE ivec exceeds(vec x, vec peak)
{
    return (x > peak) | (x != x); /* NOLINT(misc-redundant-expression) */
}

INLINE vec vec_choose(ivec mask, vec if_set, vec otherwise)
{
    return (vec)((mask & (ivec)if_set) | (~mask & (ivec)otherwise));
}

INLINE void window_peaks_of(size_t taps, window_run run, float *peaks, int32_t *places)
{
    for (size_t t = run.from; t < run.to; t++) {
        const float *terms[WINDOW_MAX_TAPS];
        EACH (k, taps)
            terms[k] = run.words[t + k] + run.offset + k * run.band;
        /* Each word's rows lie somewhere else, so only we know what comes next. */
        const float *ahead = run.words[min_size(t + taps, run.to + taps - 2)] + run.offset;
        for (size_t line = 0; line < run.band; line += BAND_UNIT) {
            EACH (k, taps)
                __builtin_prefetch(ahead + taps * line + k * BAND_UNIT, 0, 2);
            EACH (v, BAND_VECTORS) {
                const size_t j = line + v * LANES;
                vec sum = vec_load(terms[0] + j);
                EACH (k, taps - 1)
                    sum += vec_load(terms[k + 1] + j);
                const ivec higher = exceeds(sum, vec_load(peaks + j));
                vec_store(peaks + j, vec_choose(higher, sum, vec_load(peaks + j)));
                if (places)
                    vec_store((float *)places + j, vec_choose(higher, (vec)splat_word((int32_t)t),
                                                              vec_load((float *)places + j)));
            }
        }
    }
}

static void window_peaks(const window_run *run, float *peaks, int32_t *places)
{
    WITH_CONSTANT_ROWS(run->taps, WINDOW_MAX_TAPS, window_peaks_of, *run, peaks, places);
}

enum { STEP_GROUP = 8 * TILE_ROWS };

/* y[i] = base[i] + x[i] w, for rows that lie anywhere. w is [depth, columns], and is too small to
 * pack. */
typedef struct {
    const float *x[STEP_GROUP], *base[STEP_GROUP];
    float *y[STEP_GROUP];
    const float *w;
    size_t count, depth, columns;
} step_product;

INLINE void multiply_steps_tile(size_t rows, size_t vectors, const step_product *p, size_t first,
                                size_t column)
{
    const float *x[TILE_ROWS], *w = p->w + column;
    vec sums[TILE_ROWS][4 * BAND_VECTORS];
    EACH (i, rows) {
        x[i] = p->x[first + i];
        __builtin_prefetch(p->base[first + i] + column);
        __builtin_prefetch(p->y[first + i] + column, 1);
        EACH (v, vectors)
            sums[i][v] = splat(0);
    }
#pragma GCC unroll 2
    for (size_t k = 0; k < p->depth; k++, w += p->columns)
        EACH (i, rows)
            EACH (v, vectors)
                sums[i][v] = vec_accumulate(sums[i][v], splat(x[i][k]), vec_load(w + v * LANES));
    EACH (i, rows)
        EACH (v, vectors)
            vec_store(p->y[first + i] + column + v * LANES,
                      vec_load(p->base[first + i] + column + v * LANES) + sums[i][v]);
}

/* Fewer rows take more columns at once, to hide the multiply-add's latency. */
INLINE void multiply_last_steps(size_t rows, const step_product *p, size_t first)
{
    const size_t wide = (rows == 1 ? 4 : rows == 2 ? 2 : 1) * BAND_VECTORS;
    size_t column = 0;
    for (; column + wide * LANES <= p->columns; column += wide * LANES)
        multiply_steps_tile(rows, wide, p, first, column);
    for (; column < p->columns; column += BAND_UNIT)
        multiply_steps_tile(rows, BAND_VECTORS, p, first, column);
}

static void multiply_steps(const step_product *p)
{
    const size_t whole = p->count - p->count % TILE_ROWS;
    for (size_t column = 0; column < p->columns; column += BAND_UNIT)
        for (size_t first = 0; first < whole; first += TILE_ROWS)
            multiply_steps_tile(TILE_ROWS, BAND_VECTORS, p, first, column);
    if (whole < p->count)
        WITH_CONSTANT_ROWS(p->count - whole, TILE_ROWS - 1, multiply_last_steps, p, whole);
}

/* From the gates' sums. In short loops, so that the processor can overlap their long chains. */
INLINE void lstm_cell(size_t band, lstm_step step)
{
    for (size_t g = 0; g < LSTM_GATES; g++) {
        const float scale = g == GATE_CANDIDATE ? 2 : 1; /* tanh x = 2 sigmoid(2x) - 1 */
        for (float *at = step.gates + g * band; at < step.gates + (g + 1) * band; at += LANES)
            vec_store(at, vec_fma(logistic2(vec_load(at) * (scale * (float)-M_LOG2E)), splat(scale),
                                  splat(1 - scale)));
    }
    for (size_t j = 0; j < band; j += LANES) {
        const float *gate = step.gates + j;
        const size_t cell = STATE_CELL * band + j, peak = STATE_PEAK * band + j;
        const vec c =
            vec_fma(vec_load(gate + GATE_FORGET * band), vec_load(step.before + cell),
                    vec_load(gate + GATE_INPUT * band) * vec_load(gate + GATE_CANDIDATE * band));
        const vec h = vec_load(gate + GATE_OUTPUT * band) * vec_tanh(c);
        vec_store(step.after + j, h);
        vec_store(step.after + cell, c);
        vec_store(step.after + peak, vec_max(vec_load(step.before + peak), h));
    }
}

static void lstm(const lstm_layer *l, const lstm_step *steps, size_t count)
{
    step_product p;
    p.w = l->by_unit;
    p.depth = l->units;
    p.columns = LSTM_GATES * l->band;
    for (const lstm_step *end = steps + count; steps < end; steps += p.count) {
        p.count = min_size(STEP_GROUP, (size_t)(end - steps));
        for (size_t i = 0; i < p.count; i++) {
            p.x[i] = steps[i].before;
            p.base[i] = steps[i].input;
            p.y[i] = steps[i].gates;
        }
        multiply_steps(&p);
        for (size_t i = 0; i < p.count; i++)
            lstm_cell(l->band, steps[i]);
    }
}

INLINE void vec_add_to(float *to, vec v)
{
    vec_store(to, vec_load(to) + v);
}

/* Everything but the gradient of the earlier h. */
INLINE void lstm_cell_backward(size_t band, const lstm_step *step, const lstm_gradients *d)
{
    for (size_t j = 0; j < band; j += LANES) {
        vec gate[LSTM_GATES];
        EACH (g, LSTM_GATES)
            gate[g] = vec_load(step->gates + g * band + j);
        const size_t cell = STATE_CELL * band + j, peak = STATE_PEAK * band + j;
        const ivec rose = vec_load(step->after + j) > vec_load(step->before + peak);
        const vec d_peak = vec_load(d->after + peak),
                  squashed = vec_tanh(vec_load(step->after + cell));
        const vec d_h = vec_load(d->after + j) + vec_choose(rose, d_peak, splat(0));
        const vec d_cell =
            vec_fma(d_h * gate[GATE_OUTPUT], 1 - squashed * squashed, vec_load(d->after + cell));
        vec_add_to(d->before + peak, vec_choose(rose, splat(0), d_peak));
        vec_add_to(d->before + cell, d_cell * gate[GATE_FORGET]);

        const vec d_gate[] = {[GATE_INPUT] = d_cell * gate[GATE_CANDIDATE],
                              [GATE_FORGET] = d_cell * vec_load(step->before + cell),
                              [GATE_CANDIDATE] = d_cell * gate[GATE_INPUT],
                              [GATE_OUTPUT] = d_h * squashed};
        EACH (g, LSTM_GATES)
            vec_store(d->sums + g * band + j,
                      d_gate[g] * (1 - gate[g]) * (g == GATE_CANDIDATE ? 1 + gate[g] : gate[g]));
    }
}

/* What going forward kept has left the cache by now. */
INLINE void prefetch_step(size_t band, const lstm_step *step)
{
    for (size_t at = 0; at < LSTM_GATES * band; at += BAND_UNIT)
        __builtin_prefetch(step->gates + at);
    for (size_t at = 0; at < STATE_BANDS * band; at += BAND_UNIT)
        __builtin_prefetch(step->before + at);
}

static void lstm_backward(const lstm_layer *l, const lstm_step *steps, const lstm_gradients *d,
                          size_t count)
{
    step_product p;
    p.w = l->by_gate;
    p.depth = LSTM_GATES * l->band;
    p.columns = l->band;
    for (size_t first = 0; first < count; first += p.count) {
        p.count = min_size(STEP_GROUP, count - first);
        for (size_t i = 0; i < p.count; i++) {
            if (first + i + 1 < count)
                prefetch_step(l->band, &steps[first + i + 1]);
            lstm_cell_backward(l->band, &steps[first + i], &d[first + i]);
            p.x[i] = d[first + i].sums;
            p.base[i] = p.y[i] = d[first + i].before;
        }
        multiply_steps(&p);
    }
}
