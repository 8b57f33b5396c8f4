#include "tests/support/testing.h"

#include <math.h>

#include "nn/convolution.h"
#include "nn/parameter.h"

/* A whole band and a ragged one each, and more positions than a block has. */
enum { INPUTS = 70, OUTPUTS = 75, POSITIONS = 3 * 130, REPEATED = 60 };

typedef struct {
    runtime runtime;
    parameter_set parameters;
    parameter *weight, *bias, *x, *dy;
    convolution layer;
    size_t taps, rows[POSITIONS + MOST_TAPS - 1];
} sample;

typedef struct {
    float y[POSITIONS][OUTPUTS], dx[POSITIONS + MOST_TAPS - 1][INPUTS];
    float d_weight[OUTPUTS * MOST_TAPS * INPUTS], d_bias[OUTPUTS];
} results;

/* The input goes from all zeros to none, and the outputs follow, so both ways get windows. The
 * first rows come again at the end, as padding does. */
static void sample_open(sample *s, size_t taps, bool pooled)
{
    error err;
    rng random = {taps};
    *s = (sample){.taps = taps};
    parameter_set *set = &s->parameters;
    assert_ok(runtime_init(&s->runtime, nullptr, 1, &err) &&
              (s->weight = parameter_add(set, "weight", OUTPUTS, taps * INPUTS, &err)) &&
              (s->bias = parameter_add(set, "bias", OUTPUTS, 0, &err)) &&
              (s->x = parameter_add(set, "x", COUNT_OF(s->rows), INPUTS, &err)) &&
              (s->dy = parameter_add(set, "dy", POSITIONS, OUTPUTS, &err)));
    parameter_randomize(s->weight, 1 / sqrt((double)taps * INPUTS), &random);
    parameter_randomize(s->dy, 1, &random);
    for (size_t o = 0; o < OUTPUTS; o++)
        s->bias->values[o] = o % 5 ? -0.3f : -0.1f;
    for (size_t i = 0; i < COUNT_OF(s->rows); i++) {
        s->rows[i] = i % (POSITIONS - REPEATED);
        for (size_t c = 0; c < INPUTS; c++)
            if (rng_below(&random, POSITIONS - 2 * REPEATED) < i)
                s->x->values[i * INPUTS + c] = (float)(rng_normal(&random) * (double)i / 100);
    }
    s->layer.taps =
        (linear){&s->weight->view, s->bias->values, .weight_gradient = s->weight->gradient,
                 .bias_gradient = s->bias->gradient};
    assert_ok(convolution_init(&s->layer, taps, pooled, s->runtime.kernels, &set->memory, &err));
}

static void run(sample *s, int threads, results *out)
{
    error err;
    pass p = pass_begin(&s->runtime, PRECISION_FP32, threads);
    p.recording = p.learning = true;
    convolution_refresh(&p, &s->layer);
    const feature_map x = {{s->x->values, COUNT_OF(s->rows), INPUTS},
                           {s->rows, 1, POSITIONS + s->taps - 1}};
    const triples t = convolution_forward(&p, &s->layer, x);
    const tensor dy = tensor_zeros(&p, t.y.rows.rows, OUTPUTS);
    assert_false(p.failed);
    assert_true(t.windows.distinct < POSITIONS / TRIPLE);
    for (size_t i = 0; i < t.y.grid.length; i++) {
        memcpy(out->y[i], tensor_row(t.y.rows, t.y.grid.rows[i]), sizeof out->y[i]);
        add_scaled(tensor_row(dy, t.y.grid.rows[i]), 1, s->dy->values + i * OUTPUTS, OUTPUTS);
    }
    s->layer.taps.weight_gradient = out->d_weight;
    s->layer.taps.bias_gradient = out->d_bias;
    convolution_backward(&p, &s->layer, &t, dy, (tensor){*out->dx, x.rows.rows, INPUTS});
    assert_ok(pass_end(&p, &err));
}

static double sum_at(const sample *s, size_t position, size_t output)
{
    const float *w = s->weight->values + output * s->taps * INPUTS;
    double sum = s->bias->values[output];
    for (size_t k = 0; k < s->taps * INPUTS; k++)
        sum += (double)w[k] * s->x->values[s->rows[position + k / INPUTS] * INPUTS + k % INPUTS];
    return sum;
}

static void follow_the_definition(const sample *s, results *out)
{
    const size_t pool = s->layer.pooled ? TRIPLE : 1, depth = s->taps * INPUTS;
    for (size_t i = 0; i < POSITIONS / pool; i++) {
        for (size_t o = 0; o < OUTPUTS; o++) {
            size_t best = i * pool;
            for (size_t at = best + 1; at < (i + 1) * pool; at++)
                best = sum_at(s, at, o) > sum_at(s, best, o) ? at : best;
            out->y[i][o] = (float)fmax(0, sum_at(s, best, o));
            const float d = out->y[i][o] > 0 ? s->dy->values[i * OUTPUTS + o] : 0;
            out->d_bias[o] += d;
            for (size_t k = 0; k < depth; k++) {
                const size_t row = s->rows[best + k / INPUTS];
                out->dx[row][k % INPUTS] += d * s->weight->values[o * depth + k];
                out->d_weight[o * depth + k] += d * s->x->values[row * INPUTS + k % INPUTS];
            }
        }
    }
}

/* Seven taps round to about 2e-6 of the largest values, and a gradient sums hundreds of those. */
static void assert_close(const void *actual, const void *expected, size_t bytes)
{
    const float *a = actual, *e = expected;
    double largest = 0;
    for (size_t i = 0; i < bytes / sizeof *e; i++)
        largest = fmax(largest, fabsf(e[i]));
    for (size_t i = 0; i < bytes / sizeof *e; i++)
        assert_true(fabsf(a[i] - e[i]) < 2e-5 * largest);
}

static void sparse_and_dense_windows_follow_the_definition_at_any_thread_count(void **)
{
    for (size_t kind = 0; kind < 4; kind++) {
        sample s;
        sample_open(&s, kind / 2 ? 7 : 3, kind % 2);
        results *expected = test_calloc(3, sizeof *expected), *one = expected + 1, *three = one + 1;
        follow_the_definition(&s, expected);
        run(&s, 1, one);
        run(&s, 3, three);
        assert_close(one->y, expected->y, sizeof one->y);
        assert_close(one->dx, expected->dx, sizeof one->dx);
        assert_close(one->d_weight, expected->d_weight, sizeof one->d_weight);
        assert_close(one->d_bias, expected->d_bias, sizeof one->d_bias);
        assert_memory_equal(one, three, sizeof *one);
        test_free(expected);
        parameters_free(&s.parameters);
        runtime_free(&s.runtime);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sparse_and_dense_windows_follow_the_definition_at_any_thread_count),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
