/* Every parameter's gradient, through a whole encoder with dropout, against finite differences. */
#include "tests/support/testing.h"

#include <math.h>

#include "base/numbers.h"
#include "models/roberta/fine_tune.h"
#include "tests/support/fixed_models.h"
#include "train/loss.h"

typedef struct {
    trainable model;
    loss loss;
    arena memory;
    example_array examples;
} subject;

static void subject_open(subject *s, bool masked_lm, loss_kind kind)
{
    static const char *const names[] = {"a", "b", "c"};
    const str texts[] = {str_of("good film bad film awful"), str_of("film"),
                         str_of("bad bad good")};
    const int labels[] = {2, 0, 1};
    error err;
    rng random = {kind};
    *s = (subject){.loss = {kind, 1.5f, 0.1f, NULL}};
    const training_start how = {masked_lm ? NULL : names, COUNT_OF(names), .threads = 2};
    assert_ok(fine_tune_open(fixed_mlm_folder(), &how, &s->model, &err));
    assert_ok(loss_prepare(&s->loss, &s->model, s->model.parameters, &random, &err));
    for (size_t i = 0; i < s->model.parameters->all.count; i++)
        parameter_randomize(s->model.parameters->all.items[i], 0.6, &random);
    assert_ok(s->model.encode(s->model.model, (labelled_texts){texts, labels, COUNT_OF(texts)},
                              &s->memory, &s->examples, &err));
}

static void subject_close(subject *s)
{
    s->model.close(s->model.model);
    array_free(&s->examples);
    arena_free(&s->memory);
}

/* With the same dropout and masks every time. */
static double run(const subject *s, bool learning)
{
    error err;
    rng dropout = {1}, targets = {2};
    loss_tally tally = {0};
    pass p = pass_begin(s->model.runtime, PRECISION_FP32, 2);
    p.recording = true;
    p.learning = learning;
    p.random = &dropout;
    const outcome o =
        s->model.forward(&p, s->model.model, s->examples.items, s->examples.count, NULL, &targets);
    const loss_gradients d = loss_apply(&p, &s->loss, &o, &tally);
    s->model.backward(&p, s->model.model, &o, d.logits, d.features);
    assert_ok(pass_end(&p, &err));
    return tally.loss;
}

static void check_gradients(bool masked_lm, loss_kind kind)
{
    subject s;
    subject_open(&s, masked_lm, kind);
    run(&s, true);
    rng random = {3};
    size_t telling = 0;
    for (size_t i = 0; i < s.model.parameters->all.count; i++) {
        parameter *q = s.model.parameters->all.items[i];
        for (int sample = 0; sample < 6; sample++) {
            const size_t at = rng_below(&random, q->size);
            const float value = q->values[at], step = 4e-3f;
            q->values[at] = value + step;
            const double above = run(&s, false);
            q->values[at] = value - step;
            const double slope = (above - run(&s, false)) / (2 * step);
            q->values[at] = value;
            /* fp32 rounds the loss to about 1e-6, which the step magnifies. */
            if (!(fabs(slope - q->gradient[at]) <= 5e-4 + 5e-3 * fabs(slope)))
                fail_test("%s[%zu]: the gradient is %g, but the slope is %g", q->view.name, at,
                          q->gradient[at], slope);
            telling += fabs(slope) > 1e-2;
        }
    }
    assert_true(telling > 2 * s.model.parameters->all.count);
    subject_close(&s);
}

static void a_classifier_under_each_loss(void **state)
{
    (void)state;
    for (loss_kind kind = 0; kind < LOSS_COUNT; kind++)
        check_gradients(false, kind);
}

static void a_masked_lm_with_its_tied_decoder(void **state)
{
    (void)state;
    check_gradients(true, LOSS_CE);
}

static void without_learning_no_weight_gets_a_gradient(void **state)
{
    (void)state;
    subject s;
    subject_open(&s, false, LOSS_MARGINAL_CONTRASTIVE);
    run(&s, false);
    for (size_t i = 0; i < s.model.parameters->all.count; i++)
        for (size_t at = 0; at < s.model.parameters->all.items[i]->size; at++)
            assert_true(s.model.parameters->all.items[i]->gradient[at] == 0);
    subject_close(&s);
}

/* x = (0, 0) is 5 from its own centre and 1 from the other, so the term is 5 / (1 + 1). */
static void the_contrastive_term_worked_by_hand(void **state)
{
    (void)state;
    error err;
    runtime r;
    assert_ok(runtime_init(&r, NULL, 1, &err));
    pass p = pass_begin(&r, PRECISION_FP32, 1);
    parameter centres = {.values = (float[]){3, 4, 0, 1}};
    const loss l = {LOSS_MARGINAL_CONTRASTIVE, 1, 0, &centres};
    const outcome o = {{(float[]){1, 0}, 1, 2}, {(float[]){0, 0}, 1, 2}, (const int[]){0}, NULL};
    loss_tally tally = {0};
    const loss_gradients d = loss_apply(&p, &l, &o, &tally);
    assert_float_equal(tally.loss, M_LN2 + 2.5, 1e-6);
    assert_float_equal(d.logits.data[0], -0.5, 1e-6);
    assert_float_equal(d.features[0], -0.3, 1e-6);
    assert_float_equal(d.features[1], 0.85, 1e-6);
    assert_ok(pass_end(&p, &err));
    runtime_free(&r);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_classifier_under_each_loss),
        cmocka_unit_test(a_masked_lm_with_its_tied_decoder),
        cmocka_unit_test(without_learning_no_weight_gets_a_gradient),
        cmocka_unit_test(the_contrastive_term_worked_by_hand),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
