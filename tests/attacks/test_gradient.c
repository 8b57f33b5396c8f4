/* The attacks' properties, on a model of tables that is small enough to reason about. */
#include <math.h>

#include "attacks/robustness.h"
#include "buckler.h"
#include "tests/support/testing.h"
#include "train/loss.h"

enum { COLUMNS = 6, ROWS = 200 };

/* Class 1's logit is gain (Σ ±f(x) - bias), with alternating signs, and class 0's is 0. */
typedef struct {
    float gain, bias;
    float ripple;                  /* f(x) = x + ripple sin(100 x) */
    const int32_t *poisoned;       /* the row whose gradient holds a NaN */
    const gradient_attack *bounds; /* if set, every point is checked against its ball */
    runtime runtime;
    float values[ROWS][COLUMNS];
    int32_t ids[ROWS][COLUMNS];
    example rows[ROWS];
} toy;

typedef struct {
    const example *rows;
    tensor points;
} toy_trace;

static const loss cross_entropy = {.kind = LOSS_CE};

static float sign_of(size_t column)
{
    return column % 2 ? -1 : 1;
}

static float logit_at(const toy *t, const float *x)
{
    float sum = -t->bias;
    for (size_t j = 0; j < COLUMNS; j++)
        sum += sign_of(j) * (x[j] + t->ripple * sinf(100 * x[j]));
    return t->gain * sum;
}

static double length_of(const float *shift, norm_kind norm)
{
    double length = 0;
    for (size_t j = 0; j < COLUMNS; j++)
        length = norm == NORM_L2 ? hypot(length, shift[j]) : fmax(length, fabsf(shift[j]));
    return length;
}

static outcome toy_forward(pass *p, const void *model, const example *rows, size_t count,
                           const float *shift, rng *)
{
    const toy *t = model;
    assert_true(!p->random && !p->learning);
    toy_trace *trace = pass_alloc(p, 1, sizeof *trace);
    int *labels = pass_alloc(p, count, sizeof *labels);
    *trace = (toy_trace){rows, tensor_new(p, count, COLUMNS)};
    const tensor logits = tensor_zeros(p, count, 2);
    for (size_t i = 0; i < count; i++) {
        float *x = memcpy(tensor_row(trace->points, i), rows[i].ids, sizeof *t->ids);
        if (shift)
            add_scaled(x, 1, shift + i * COLUMNS, COLUMNS);
        if (shift && t->bounds)
            assert_true(length_of(shift + i * COLUMNS, t->bounds->norm) <= t->bounds->epsilon);
        for (size_t j = 0; j < COLUMNS; j++)
            assert_true(x[j] >= 0 && x[j] <= 1);
        tensor_row(logits, i)[1] = logit_at(t, x);
        labels[i] = rows[i].label;
    }
    return (outcome){.logits = logits, .labels = labels, .trace = trace};
}

static const float *toy_backward(pass *p, const void *model, const outcome *o, tensor d_logits,
                                 const float *)
{
    const toy *t = model;
    const toy_trace *trace = o->trace;
    const tensor d = tensor_new(p, d_logits.rows, COLUMNS);
    for (size_t i = 0; i < d.rows; i++) {
        for (size_t j = 0; j < COLUMNS; j++)
            tensor_row(d, i)[j] =
                tensor_row(d_logits, i)[1] * t->gain * sign_of(j) *
                (1 + 100 * t->ripple * cosf(100 * tensor_row(trace->points, i)[j]));
        if (trace->rows[i].ids == t->poisoned)
            tensor_row(d, i)[2] = NAN;
    }
    return d.data;
}

typedef struct {
    toy toy;
    trainable model;
    objective loss;
    attacker attacker;
    example_list all;
    arena memory;
} subject;

/* Rows lie within `spread` of 0.5, clipped to [0, 1], and have the model's own labels. */
static void subject_open(subject *s, toy settings, double spread)
{
    error err;
    *s = (subject){.toy = settings, .loss = loss_objective(&cross_entropy)};
    toy *t = &s->toy;
    assert_ok(runtime_init(&t->runtime, nullptr, 1, &err));
    rng random = {1};
    for (size_t i = 0; i < ROWS; i++) {
        for (size_t j = 0; j < COLUMNS; j++)
            t->values[i][j] =
                (float)fmin(1, fmax(0, 0.5 + spread * (2 * rng_uniform(&random) - 1)));
        t->rows[i] = (example){t->ids[i], COLUMNS, logit_at(t, t->values[i]) > 0};
    }
    memcpy(t->ids, t->values, sizeof t->ids);
    s->model = (trainable){.model = t,
                           .runtime = &t->runtime,
                           .outputs = 2,
                           .pass_ids = (size_t)ROWS * COLUMNS,
                           .numeric_columns = COLUMNS,
                           .forward = toy_forward,
                           .backward = toy_backward};
    s->attacker = (attacker){&s->model, &s->loss, 1, .seed = 7};
    s->all = (example_list){t->rows, ROWS};
}

static void subject_close(subject *s)
{
    runtime_free(&s->toy.runtime);
    arena_free(&s->memory);
}

static bool go_on(void *context, size_t done, size_t total, error *err)
{
    assert_true(done < total);
    return !context || done == 0 || FAIL(err, ERROR_CANCELLED, "stopped");
}

/* Returns how many rows meet that fate. */
static size_t decide(subject *s, gradient_attack attack, fate fates[ROWS], fate counted)
{
    error err;
    assert_ok(measure_robustness(&s->attacker, &attack, 1, s->all, (attack_watcher){go_on, nullptr},
                                 fates, &err));
    size_t count = 0;
    for (size_t i = 0; i < s->all.count; i++)
        count += fates[i] == counted;
    return count;
}

static const float *perturb(subject *s, gradient_attack attack, error *err)
{
    return gradient_perturb(&s->attacker, &attack, s->all, 1, &s->memory, err);
}

static gradient_attack pgd(norm_kind norm)
{
    return (gradient_attack){norm, 0.05, 0.04, .steps = 20, .random_start = true, .restarts = 1};
}

static void no_point_leaves_the_ball_or_the_unit_box(void **)
{
    error err;
    for (int i = 0; i < 2 * NORM_COUNT; i++) {
        gradient_attack attack = pgd((norm_kind)(i / 2));
        attack.momentum = i % 2;
        subject s;
        subject_open(&s, (toy){.gain = 1, .ripple = 0.005f, .bounds = &attack}, 0.6);
        const float *shifts = perturb(&s, attack, &err);
        assert_ok(shifts);
        double longest = 0;
        for (size_t row = 0; row < ROWS; row++)
            longest = fmax(longest, length_of(shifts + row * COLUMNS, attack.norm));
        assert_true(longest <= 0.05 && longest > 0.04999);
        subject_close(&s);
    }
}

/* A linear model's distance to its boundary is known. At the larger gain its softmax is 0 and 1. */
static void exactly_the_rows_within_reach_are_fooled_however_sure_the_model(void **)
{
    for (int i = 0; i < 2 * NORM_COUNT; i++) {
        const gradient_attack fgsm = {(norm_kind)(i / 2), 0.05, 0.05, .steps = 1, .restarts = 1};
        const double reach = 0.05 * (fgsm.norm == NORM_L2 ? sqrt(COLUMNS) : COLUMNS);
        subject s;
        subject_open(&s, (toy){.gain = i % 2 ? 1e6f : 1}, 0.4);
        fate fates[ROWS];
        assert_in_range(decide(&s, fgsm, fates, FATE_FOOLED), 20, ROWS - 20);
        for (size_t row = 0; row < ROWS; row++) {
            const double margin = fabsf(logit_at(&s.toy, s.toy.values[row]) / s.toy.gain);
            assert_int_equal(fates[row], margin < reach ? FATE_FOOLED : FATE_ROBUST);
        }
        subject_close(&s);
    }
}

static void a_zero_gradient_moves_nothing_and_is_reported(void **)
{
    error err;
    subject s;
    subject_open(&s, (toy){.gain = 0}, 0.4);
    for (int momentum = 0; momentum < 2; momentum++) {
        const gradient_attack attack = {NORM_L2, 0.05, 0.04, momentum, 20, .restarts = 1};
        const float *shifts = perturb(&s, attack, &err);
        assert_ok(shifts);
        for (size_t i = 0; i < (size_t)ROWS * COLUMNS; i++)
            assert_true(shifts[i] == 0);
        assert_int_equal(decide(&s, attack, (fate[ROWS]){}, FATE_FLAT), ROWS);
    }
    subject_close(&s);
}

static void a_nan_is_reported_and_spreads_to_no_other_row(void **)
{
    error err;
    for (norm_kind norm = 0; norm < NORM_COUNT; norm++) {
        subject s;
        subject_open(&s, (toy){.gain = 1, .bias = 3}, 0.4);
        fate before[ROWS], after[ROWS];
        assert_int_equal(decide(&s, pgd(norm), before, FATE_NOT_FINITE), 0);
        s.toy.poisoned = s.toy.ids[5];
        assert_int_equal(decide(&s, pgd(norm), after, FATE_NOT_FINITE), 1);
        before[5] = FATE_NOT_FINITE;
        assert_memory_equal(before, after, sizeof after);
        assert_fails(perturb(&s, pgd(norm), &err), ERROR_INPUT, "not finite");

        s.toy.bias = NAN;
        assert_int_equal(decide(&s, pgd(norm), after, FATE_UNANSWERED), ROWS);
        subject_close(&s);
    }
}

static void a_row_that_is_wrong_when_clean_never_counts(void **)
{
    subject s;
    subject_open(&s, (toy){.gain = 1}, 0.1);
    for (size_t i = 0; i < ROWS; i++)
        s.toy.rows[i].label ^= 1;
    assert_int_equal(decide(&s, pgd(NORM_LINF), (fate[ROWS]){}, FATE_MISCLASSIFIED), ROWS);
    subject_close(&s);
}

/* The ripples hold the search near its start, so that the start decides. */
static gradient_attack open_rippled(subject *s)
{
    subject_open(s, (toy){.gain = 1, .ripple = 0.03f}, 0.4);
    gradient_attack attack = pgd(NORM_LINF);
    attack.step_size = 0.002;
    return attack;
}

static void restarts_only_add_to_the_fooled_rows(void **)
{
    subject s;
    gradient_attack attack = open_rippled(&s);
    fate once[ROWS], often[ROWS];
    const size_t fooled = decide(&s, attack, once, FATE_FOOLED);
    attack.restarts = 10;
    assert_true(decide(&s, attack, often, FATE_FOOLED) > fooled + 5);
    for (size_t i = 0; i < ROWS; i++)
        assert_true(once[i] != FATE_FOOLED || often[i] == FATE_FOOLED);

    error err;
    const float *shifts = perturb(&s, attack, &err);
    assert_ok(shifts);
    size_t wrong = 0;
    for (size_t i = 0; i < ROWS; i++) {
        add_scaled(s.toy.values[i], 1, shifts + i * COLUMNS, COLUMNS);
        wrong += (logit_at(&s.toy, s.toy.values[i]) > 0) != s.toy.rows[i].label;
    }
    assert_true(wrong > fooled + 5);
    subject_close(&s);
}

static void a_fate_follows_from_the_row_and_the_seed(void **)
{
    subject s;
    const gradient_attack attack = open_rippled(&s);
    fate whole[ROWS], other[ROWS];
    decide(&s, attack, whole, FATE_FOOLED);
    s.attacker.seed++;
    decide(&s, attack, other, FATE_FOOLED);
    assert_memory_not_equal(whole, other, sizeof whole);
    s.attacker.seed--;

    s.all = (example_list){s.toy.rows + 50, ROWS - 50};
    s.model.pass_ids = (size_t)20 * COLUMNS;
    for (s.toy.runtime.threads = 1; s.toy.runtime.threads <= 3; s.toy.runtime.threads++) {
        memset(other, 0xff, sizeof other);
        decide(&s, attack, other, FATE_FOOLED);
        assert_memory_equal(whole + 50, other, s.all.count * sizeof *other);
    }

    error err;
    s.toy.runtime.threads = 1;
    assert_fails(measure_robustness(&s.attacker, &attack, 1, s.all, (attack_watcher){go_on, &s},
                                    other, &err),
                 ERROR_CANCELLED, "stopped");
    subject_close(&s);
}

static bool answer_zero(void *, const buckler_text *, size_t count, int *labels)
{
    return memset(labels, 0, count * sizeof *labels);
}

static void a_callback_has_no_gradients(void **)
{
    buckler_error err;
    buckler_victim *victim;
    const buckler_callback callback = {"charcnn", 2, .labels = answer_zero};
    assert_int_equal(buckler_victim_wrap(&callback, &victim, &err), BUCKLER_OK);
    const buckler_gradient_job job = {&(buckler_gradient_attack){"pgd", .epsilon = 0.1}, 1,
                                      .examples = {&(buckler_text){"a", 1}, &(int){}, 1}};
    assert_int_equal(
        buckler_attack_gradient(victim, &job, nullptr, &(buckler_fate){}, nullptr, &err),
        BUCKLER_ERROR_UNSUPPORTED);
    assert_contains(err.message, "gives no gradients");
    buckler_victim_close(victim);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_point_leaves_the_ball_or_the_unit_box),
        cmocka_unit_test(exactly_the_rows_within_reach_are_fooled_however_sure_the_model),
        cmocka_unit_test(a_zero_gradient_moves_nothing_and_is_reported),
        cmocka_unit_test(a_nan_is_reported_and_spreads_to_no_other_row),
        cmocka_unit_test(a_row_that_is_wrong_when_clean_never_counts),
        cmocka_unit_test(restarts_only_add_to_the_fooled_rows),
        cmocka_unit_test(a_fate_follows_from_the_row_and_the_seed),
        cmocka_unit_test(a_callback_has_no_gradients),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
