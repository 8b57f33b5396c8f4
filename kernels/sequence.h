/* What the kernels of the word models work on. Their rows come in bands: one float for each filter
 * or unit, and then zeros up to a multiple of BAND_UNIT, so that no vector has a ragged end. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { BAND_UNIT = 16, WINDOW_MAX_TAPS = 5 };

/* Window t, for t in [from, to), is the sum over its taps k of band k of words[t + k] + offset. */
typedef struct {
    const float *const *words;
    size_t offset, band, taps;
    size_t from, to;
} window_run;

/* In PyTorch's order. */
enum { GATE_INPUT, GATE_FORGET, GATE_CANDIDATE, GATE_OUTPUT, LSTM_GATES };

/* The bands of a state: h, c, and the largest h so far. */
enum { STATE_HIDDEN, STATE_CELL, STATE_PEAK, STATE_BANDS };

/* The recurrent weights, both ways round. */
typedef struct {
    const float *by_unit; /* [band, LSTM_GATES x band] */
    const float *by_gate; /* [LSTM_GATES x band, band] */
    size_t units, band;
} lstm_layer;

typedef struct {
    /* [LSTM_GATES, band]: the word's part of the gates' sums, with the biases */
    const float *input;
    const float *before;
    float *after;
    float *gates; /* [LSTM_GATES, band], which going backward needs */
} lstm_step;

/* Steps may share `before`, which is added to. */
typedef struct {
    float *before;
    const float *after;
    float *sums; /* [LSTM_GATES, band] */
} lstm_gradients;

/* The scalar twins, for kernels_scalar. */
void scalar_window_peaks(const window_run *run, float *peaks, int32_t *places);
void scalar_lstm(const lstm_layer *l, const lstm_step *steps, size_t count);
void scalar_lstm_backward(const lstm_layer *l, const lstm_step *steps, const lstm_gradients *d,
                          size_t count);
