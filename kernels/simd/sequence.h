/* Kernels that run along a text's words: a word-CNN's windows and an LSTM's steps. */
#pragma once

#include "kernels/simd/functions.h"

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
            EACH (v, BAND_UNIT / LANES) {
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

/* Steps that share each load of a weight. Their sums fill the registers that a tile's do. */
enum { LSTM_ROWS = TILE_ROWS * PANEL_VECTORS / LSTM_GATES };

INLINE vec vec_sigmoid(vec x)
{
    return logistic2(x * (float)-M_LOG2E);
}

/* One vector of units, from `j` on, of so many steps. */
INLINE void lstm_units(size_t rows, const lstm_layer *l, const lstm_step *steps, size_t j)
{
    const size_t band = l->band;
    vec sums[TILE_ROWS][LSTM_GATES];
    EACH (i, rows)
        EACH (g, LSTM_GATES) {
            sums[i][g] = splat(0);
            __builtin_prefetch(steps[i].input + g * band + j);
        }
    const float *w = l->by_unit + j;
#pragma GCC unroll 2
    for (size_t k = 0; k < l->units; k++, w += LSTM_GATES * band) {
        vec h[TILE_ROWS];
        EACH (i, rows)
            h[i] = splat(steps[i].before[k]);
        EACH (g, LSTM_GATES) {
            const vec weight = vec_load(w + g * band);
            EACH (i, rows)
                sums[i][g] = vec_accumulate(sums[i][g], h[i], weight);
        }
    }

    EACH (i, rows)
        EACH (g, LSTM_GATES) {
            const vec sum = sums[i][g] + vec_load(steps[i].input + g * band + j);
            sums[i][g] = g == GATE_CANDIDATE ? vec_tanh(sum) : vec_sigmoid(sum);
        }
    EACH (i, rows) {
        const vec *gate = sums[i];
        const float *before = steps[i].before + j;
        float *after = steps[i].after + j, *kept = steps[i].gates;
        const vec cell = vec_fma(gate[GATE_FORGET], vec_load(before + STATE_CELL * band),
                                 gate[GATE_INPUT] * gate[GATE_CANDIDATE]);
        const vec h = gate[GATE_OUTPUT] * vec_tanh(cell);
        vec_store(after + STATE_PEAK * band, vec_max(vec_load(before + STATE_PEAK * band), h));
        vec_store(after + STATE_CELL * band, cell);
        vec_store(after, h);
        if (kept)
            EACH (g, LSTM_GATES)
                vec_store(kept + g * band + j, gate[g]);
    }
}

/* A vector of units' weights stays in L1 while the steps go by. */
static void lstm(const lstm_layer *l, const lstm_step *steps, size_t count)
{
    for (size_t j = 0; j < l->band; j += LANES)
        for (size_t i = 0; i < count; i += LSTM_ROWS)
            WITH_CONSTANT_ROWS(min_size(LSTM_ROWS, count - i), LSTM_ROWS, lstm_units, l, steps + i,
                               j);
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

/* That gradient, for BAND_UNIT units from `j` on. */
INLINE void lstm_units_backward(size_t rows, const lstm_layer *l, const lstm_gradients *d, size_t j)
{
    enum { VECTORS = BAND_UNIT / LANES };
    vec sums[TILE_ROWS][VECTORS];
    EACH (i, rows)
        EACH (v, VECTORS)
            sums[i][v] = splat(0);
    const float *w = l->by_gate + j;
#pragma GCC unroll 2
    for (size_t k = 0; k < LSTM_GATES * l->band; k++, w += l->band) {
        vec weights[VECTORS];
        EACH (v, VECTORS)
            weights[v] = vec_load(w + v * LANES);
        EACH (i, rows) {
            const vec d_sum = splat(d[i].sums[k]);
            EACH (v, VECTORS)
                sums[i][v] = vec_accumulate(sums[i][v], d_sum, weights[v]);
        }
    }
    EACH (i, rows)
        EACH (v, VECTORS)
            vec_add_to(d[i].before + j + v * LANES, sums[i][v]);
}

static void lstm_backward(const lstm_layer *l, const lstm_step *steps, const lstm_gradients *d,
                          size_t count)
{
    for (size_t i = 0; i < count; i++)
        lstm_cell_backward(l->band, &steps[i], &d[i]);
    for (size_t j = 0; j < l->band; j += BAND_UNIT)
        for (size_t i = 0; i < count; i += TILE_ROWS)
            WITH_CONSTANT_ROWS(min_size(TILE_ROWS, count - i), TILE_ROWS, lstm_units_backward, l,
                               d + i, j);
}
