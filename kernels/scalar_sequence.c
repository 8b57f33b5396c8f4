/* The twins of kernels/simd/sequence.h. */
#include <math.h>

#include "kernels/sequence.h"

void scalar_window_peaks(const window_run *run, float *peaks, int32_t *places)
{
    for (size_t t = run->from; t < run->to; t++) {
        for (size_t j = 0; j < run->band; j++) {
            float sum = 0;
            for (size_t k = 0; k < run->taps; k++)
                sum += run->words[t + k][run->offset + k * run->band + j];
            if (sum > peaks[j] || isnan(sum)) {
                peaks[j] = sum;
                if (places)
                    places[j] = (int32_t)t;
            }
        }
    }
}

static void unit_forward(const lstm_layer *l, const lstm_step *step, size_t j)
{
    const size_t band = l->band, cell = STATE_CELL * band + j, peak = STATE_PEAK * band + j;
    double gate[LSTM_GATES];
    for (size_t g = 0; g < LSTM_GATES; g++) {
        double sum = step->input[g * band + j];
        for (size_t k = 0; k < l->units; k++)
            sum += (double)step->before[k] * l->by_unit[(k * LSTM_GATES + g) * band + j];
        gate[g] = g == GATE_CANDIDATE ? tanh(sum) : 1 / (1 + exp(-sum));
        step->gates[g * band + j] = (float)gate[g];
    }
    const double c =
        gate[GATE_FORGET] * step->before[cell] + gate[GATE_INPUT] * gate[GATE_CANDIDATE];
    const float h = (float)(gate[GATE_OUTPUT] * tanh(c));
    step->after[j] = h;
    step->after[cell] = (float)c;
    step->after[peak] = step->before[peak] > h ? step->before[peak] : h;
}

void scalar_lstm(const lstm_layer *l, const lstm_step *steps, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < l->band; j++)
            unit_forward(l, &steps[i], j);
}

/* Of equal peaks, the first gets the gradient. */
static void unit_backward(size_t band, const lstm_step *step, const lstm_gradients *d, size_t j)
{
    const size_t cell = STATE_CELL * band + j, peak = STATE_PEAK * band + j;
    const float *gates = step->gates + j;
    const double i = gates[GATE_INPUT * band], f = gates[GATE_FORGET * band],
                 g = gates[GATE_CANDIDATE * band], o = gates[GATE_OUTPUT * band];
    double d_h = d->after[j];
    if (step->after[j] > step->before[peak])
        d_h += d->after[peak];
    else
        d->before[peak] += d->after[peak];
    const double squashed = tanh((double)step->after[cell]);
    const double d_c = d->after[cell] + d_h * o * (1 - squashed * squashed);
    d->before[cell] += (float)(d_c * f);
    d->sums[GATE_INPUT * band + j] = (float)(d_c * g * i * (1 - i));
    d->sums[GATE_FORGET * band + j] = (float)(d_c * step->before[cell] * f * (1 - f));
    d->sums[GATE_CANDIDATE * band + j] = (float)(d_c * i * (1 - g * g));
    d->sums[GATE_OUTPUT * band + j] = (float)(d_h * squashed * o * (1 - o));
}

void scalar_lstm_backward(const lstm_layer *l, const lstm_step *steps, const lstm_gradients *d,
                          size_t count)
{
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < l->band; j++)
            unit_backward(l->band, &steps[i], &d[i], j);
        for (size_t j = 0; j < l->band; j++) {
            double sum = 0;
            for (size_t k = 0; k < LSTM_GATES * l->band; k++)
                sum += (double)d[i].sums[k] * l->by_gate[k * l->band + j];
            d[i].before[j] += (float)sum;
        }
    }
}
