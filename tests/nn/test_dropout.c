#include "tests/support/testing.h"

#include "nn/dropout.h"

enum { COUNT = 100001 };

static void it_drops_at_its_rate_whatever_the_threads(void **)
{
    error err;
    runtime r;
    assert_ok(runtime_init(&r, nullptr, 1, &err));
    pass one = pass_begin(&r, PRECISION_FP32, 1), three = pass_begin(&r, PRECISION_FP32, 3);
    assert_null(dropout_draw(&one, 0.25f, 0, COUNT));
    one.random = &(rng){5};
    three.random = &(rng){5};

    const float *keep = dropout_draw(&one, 0.25f, 0, COUNT),
                *next = dropout_draw(&one, 0.25f, 0, COUNT);
    assert_memory_equal(keep, dropout_draw(&three, 0.25f, 0, COUNT), COUNT * sizeof *keep);
    double mean = 0, both_dropped = 0;
    for (size_t i = 0; i < COUNT; i++) {
        assert_true(keep[i] == 0 || keep[i] == 1 / 0.75f);
        mean += keep[i] / COUNT;
        both_dropped += (keep[i] == 0 && next[i] == 0) / (double)COUNT;
    }
    /* Four standard deviations. */
    assert_float_equal(mean, 1, 0.0073);
    assert_float_equal(both_dropped, 0.0625, 0.003);
    assert_ok(pass_end(&one, &err) && pass_end(&three, &err));
    runtime_free(&r);
}

static void a_part_of_a_pass_draws_what_the_whole_would(void **)
{
    error err;
    runtime r;
    assert_ok(runtime_init(&r, nullptr, 1, &err));
    pass p = pass_begin(&r, PRECISION_FP32, 1);
    p.random = &(rng){5};
    const float *whole = dropout_draw(&p, 0.25f, 0, COUNT);
    for (size_t omitted = 1; omitted < COUNT; omitted *= 2) {
        p.random->state = 5;
        assert_memory_equal(dropout_draw(&p, 0.25f, omitted, COUNT - omitted), whole + omitted,
                            (COUNT - omitted) * sizeof *whole);
    }
    assert_ok(pass_end(&p, &err));
    runtime_free(&r);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_drops_at_its_rate_whatever_the_threads),
        cmocka_unit_test(a_part_of_a_pass_draws_what_the_whole_would),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
