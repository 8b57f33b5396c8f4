/* Runs every test on every set that the CPU has. With an argument, that must be the fastest set. */
#include "tests/kernels/check.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "kernels/sets.h"

float *random_floats(trial *t, size_t count, float spread)
{
    error err;
    float *values = arena_alloc(&t->memory, count + 1, sizeof *values, &err);
    if (!values++)
        abort();
    for (size_t i = 0; i < count; i++)
        values[i] = spread == 0 ? 0 : spread * (float)rng_normal(&t->random);
    return values;
}

float *copy_floats(trial *t, const float *values, size_t count)
{
    return memcpy(random_floats(t, count, 0), values, count * sizeof *values);
}

void check_close(trial *t, const char *what, const float *actual, const float *expected,
                 size_t count, double tolerance)
{
    for (size_t i = 0; i < count; i++)
        CHECK(t, fabsf(actual[i] - expected[i]) <= tolerance,
              "%s[%zu of %zu] is %.9g, expected %.9g", what, i, count, actual[i], expected[i]);
}

#define TEST(function) {#function, function}

static const struct {
    const char *name;
    void (*run)(trial *t);
} tests[] = {
    TEST(gemm_matches_the_definition),
    TEST(gemm_is_accurate_with_outliers_and_at_any_scale),
    TEST(gemm_rows_ignore_neighbours_and_threads),
    TEST(gemm_packs_a_transpose_alike),
    TEST(gemm_passes_nan_on),
    TEST(bf16_is_fp32_of_the_rounded_values),
    TEST(int8_matches_the_scalar_twin_exactly),
    TEST(int8_is_exact_at_the_extremes),
    TEST(activations_match_the_scalar_twin),
    TEST(layer_norm_matches_the_scalar_twin),
    TEST(mix_matches_the_scalar_twin),
    TEST(terms_match_the_scalar_twin),
    TEST(softmax_matches_the_scalar_twin),
    TEST(attention_matches_the_scalar_twin),
    TEST(window_peaks_match_the_scalar_twin),
    TEST(lstm_matches_the_scalar_twin_whatever_the_neighbours),
};

static size_t passed, failed;

static void report(bool ok, const char *set, const char *test)
{
    printf("[%s] %s: %s\n", ok ? "       OK " : "  FAILED  ", set, test);
    ++*(ok ? &passed : &failed);
}

static void run_tests(const kernel_set *kernels)
{
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        trial t = {.kernels = kernels, .random = {i}};
        tests[i].run(&t);
        report(t.failures == 0, kernels->name, tests[i].name);
        arena_free(&t.memory);
    }
}

#ifdef WITHOUT_BLAS
const gemm_kernel gemm_blas; /* for dispatch to link against; no test runs it */
#endif

int main(int argc, char **argv)
{
    if (argc > 1)
        report(strcmp(kernels_at(0)->name, argv[1]) == 0, argv[1], "is_chosen");
#if defined(SIMDE_ENABLE_NATIVE_ALIASES)
    run_tests(&kernels_avx512);
    run_tests(&kernels_avx512_zen);
#elif defined(WITHOUT_BLAS)
    if (kernels_at(0)->gemm[PRECISION_FP32] != &gemm_blas)
        run_tests(kernels_at(0));
#else
    for (size_t i = 0; kernels_at(i); i++)
        run_tests(kernels_at(i));
#endif
    printf("[  PASSED  ] %zu test(s).\n", passed);
    return failed > 0;
}
