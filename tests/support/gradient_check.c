#include "tests/support/gradient_check.h"

#include <math.h>

#include "tests/support/testing.h"

enum { SAMPLES = 6 };

typedef struct {
    const trainable *model;
    loss loss;
    example_array examples;
    parameter *input; /* the shift */
    bool shifted;
    rng random;
} subject;

/* With the same dropout and masks every time. */
static double run(const subject *s, bool backward, bool learning)
{
    error err;
    const trainable *m = s->model;
    rng dropout = {1}, targets = {2};
    loss_tally tally = {};
    assert_ok(trainable_refresh(m, &err));
    pass p = pass_begin(m->runtime, PRECISION_FP32, m->runtime->threads);
    p.recording = true;
    p.learning = learning;
    p.random = &dropout;
    const outcome o = m->forward(&p, m->model, s->examples.items, s->examples.count,
                                 s->shifted ? s->input->values : nullptr, &targets);
    const loss_gradients d = loss_apply(&p, &s->loss, &o, &tally);
    const float *d_input = backward ? m->backward(&p, m->model, &o, d.logits, d.features) : nullptr;
    if (d_input && s->shifted)
        memcpy(s->input->gradient, d_input, s->input->size * sizeof *d_input);
    assert_ok(pass_end(&p, &err));
    return tally.loss;
}

/* A step may cross the kink of a ReLU or a maximum, so shorter ones get their turn. Returns whether
 * the slope was clear enough to tell a wrong gradient. */
static bool check_value(const subject *s, parameter *q, size_t at, double here)
{
    const float value = q->values[at];
    double slope = NAN;
    for (int shortening = 0; shortening < 4; shortening++) {
        const float step = ldexpf(4e-3f, -2 * shortening);
        q->values[at] = value + step;
        const double above = run(s, false, false);
        q->values[at] = value - step;
        slope = (above - run(s, false, false)) / (2 * step);
        q->values[at] = value;
        /* fp32 rounds the loss to about 1e-6 of itself, which the step magnifies. */
        const double tolerance = 8e-7 * fmax(here, 2) / step + 5e-3 * fabs(slope);
        if (fabs(slope - q->gradient[at]) <= tolerance)
            return fabs(slope) > 4 * tolerance;
    }
    fail_test("%s[%zu]: the gradient is %g, but the slope is %g", q->view.name, at, q->gradient[at],
              slope);
    return false;
}

/* Most values can be idle, so each is the steepest of a few. */
static size_t check_parameter(subject *s, parameter *q)
{
    const double here = run(s, false, false);
    size_t telling = 0;
    for (size_t sample = 0; sample < SAMPLES; sample++) {
        size_t at = rng_below(&s->random, q->size);
        for (size_t rival = 0; rival < 4 * sample; rival++) {
            const size_t other = rng_below(&s->random, q->size);
            at = fabsf(q->gradient[other]) > fabsf(q->gradient[at]) ? other : at;
        }
        telling += check_value(s, q, at, here);
    }
    return telling;
}

void check_gradients(const trainable *model, labelled_texts texts, loss_kind kind, double deviation)
{
    error err;
    parameter_set *weights = model->parameters, inputs = {};
    subject s = {model, {kind, 1.5f, 0.1f, nullptr}, .random = {kind}};
    assert_ok(loss_prepare(&s.loss, model, weights, &s.random, &err));
    for (size_t i = 0; i < weights->all.count; i++)
        parameter_randomize(weights->all.items[i], deviation, &s.random);
    assert_ok(model->encode(model, texts, &inputs.memory, &s.examples, &err));
    size_t size = 0;
    for (size_t i = 0; i < s.examples.count; i++)
        size += input_size(model, &s.examples.items[i]);
    assert_ok((s.input = parameter_add(&inputs, "the input", size, 0, &err)));
    parameter_randomize(s.input, 0.1, &s.random);

    s.shifted = true;
    run(&s, true, false);
    assert_true(check_parameter(&s, s.input) > 0);
    for (size_t i = 0; i < weights->all.count; i++)
        for (size_t at = 0; at < weights->all.items[i]->size; at++)
            assert_true(weights->all.items[i]->gradient[at] == 0);

    s.shifted = kind % 2; /* both ways, over the four losses */
    run(&s, true, true);
    size_t telling = 0;
    for (size_t i = 0; i < weights->all.count; i++)
        telling += check_parameter(&s, weights->all.items[i]);
    assert_true(telling > 2 * weights->all.count);
    array_free(&s.examples);
    parameters_free(&inputs);
}
