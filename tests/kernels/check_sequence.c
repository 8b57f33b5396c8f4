#include <math.h>

#include "base/numbers.h"
#include "kernels/sets.h"
#include "tests/kernels/check.h"

void window_peaks_match_the_scalar_twin(trial *t)
{
    enum { WORDS = 11, OFFSET = 3, BAND = 3 * BAND_UNIT };
    for (size_t taps = 1; taps <= WINDOW_MAX_TAPS; taps++) {
        const float *words[WORDS];
        for (size_t i = 0; i < WORDS; i++) /* the second half repeats the first, for ties */
            words[i] = i < 6 ? random_floats(t, OFFSET + taps * BAND, 1) : words[i - 6];
        const window_run run = {words, OFFSET, BAND, taps, 1, WORDS - taps + 1};
        float *peaks = random_floats(t, BAND, 2), *twin = copy_floats(t, peaks, BAND);
        int32_t places[BAND] = {}, twin_places[BAND] = {};
        t->kernels->window_peaks(&run, peaks, places);
        kernels_scalar.window_peaks(&run, twin, twin_places);
        check_close(t, "peaks", peaks, twin, BAND, 0);
        CHECK(t, memcmp(places, twin_places, sizeof places) == 0, "%zu taps: other places", taps);

        ((float *)words[5])[OFFSET] = NAN;
        t->kernels->window_peaks(&run, peaks, nullptr);
        CHECK(t, isnan(peaks[0]), "%zu taps: a NaN gave %g", taps, peaks[0]);
    }
}

enum { MOST_STEPS = 55 };

/* Where one set's results go. */
typedef struct {
    float *after, *gates, *d_before, *d_sums;
} lstm_results;

/* `given` is each step's input, state and later gradient. All add to one earlier gradient. */
static lstm_results run_lstm(trial *t, const kernel_set *kernels, const lstm_layer *l,
                             const float *given, size_t count)
{
    const size_t gates = LSTM_GATES * l->band, state = STATE_BANDS * l->band;
    const lstm_results r = {random_floats(t, count * state, 0), random_floats(t, count * gates, 0),
                            random_floats(t, state, 0), random_floats(t, count * gates, 0)};
    lstm_step steps[MOST_STEPS];
    lstm_gradients d[MOST_STEPS];
    for (size_t i = 0; i < count; i++, given += gates + 2 * state) {
        steps[i] = (lstm_step){given, given + gates, r.after + i * state, r.gates + i * gates};
        d[i] = (lstm_gradients){r.d_before, given + gates + state, r.d_sums + i * gates};
    }
    kernels->lstm(l, steps, count);
    kernels->lstm_backward(l, steps, d, count);
    return r;
}

void lstm_matches_the_scalar_twin_whatever_the_neighbours(trial *t)
{
    for (size_t count = 1; count <= MOST_STEPS; count += count < 13 ? 1 : 42) {
        const size_t units = 6 * (count % 14) + 1, band = round_up(units, BAND_UNIT);
        const size_t gates = LSTM_GATES * band, state = STATE_BANDS * band;
        const lstm_layer l = {random_floats(t, band * gates, 0.1f),
                              random_floats(t, band * gates, 0.1f), units, band};
        const float *given = random_floats(t, count * (gates + 2 * state), 1);
        const lstm_results own = run_lstm(t, t->kernels, &l, given, count),
                           twin = run_lstm(t, &kernels_scalar, &l, given, count),
                           alone = run_lstm(t, t->kernels, &l, given, 1);
        check_close(t, "gates", own.gates, twin.gates, count * gates, 2e-6);
        check_close(t, "after", own.after, twin.after, count * state, 3e-6);
        check_close(t, "d_sums", own.d_sums, twin.d_sums, count * gates, 1e-5);
        check_close(t, "d_before", own.d_before, twin.d_before, state, 2e-5);
        check_close(t, "alone", alone.after, own.after, state, 0);
    }
}
