#include "tests/support/testing.h"

#include <float.h>
#include <stdio.h>
#include <unistd.h>
#include <xgboost/c_api.h>

#include "base/numbers.h"
#include "buckler.h"
#include "calibrate/learner.h"

typedef struct {
    const learner *reader;
    typeof(&mlp_fit) fit;
} subject;

static arena memory;

static void *allocate(size_t count, size_t item_size)
{
    error err;
    void *items = arena_zalloc(&memory, count, item_size, &err);
    assert_ok(items);
    return items;
}

/* Rows of 2 to `width` features in [-1, 1). One is adversarial if its first two are on the same
 * side of -0.2, which no straight line can tell. */
static feature_table crossed_table(size_t rows, size_t width, uint64_t seed)
{
    float *values = allocate(rows * width, sizeof *values);
    bool *adversarial = allocate(rows, sizeof *adversarial);
    rng random = {seed};
    for (size_t i = 0; i < rows; i++) {
        float *row = values + i * width;
        for (size_t j = 2 + rng_below(&random, width - 1); j-- > 0;)
            row[j] = (float)(2 * rng_uniform(&random) - 1);
        adversarial[i] = (row[0] < -0.2f) == (row[1] < -0.2f);
    }
    return (feature_table){values, adversarial, rows, width};
}

static bool try_fit(const subject *s, const feature_table *t, uint64_t seed, int threads,
                    float_array *model, error *err)
{
    runtime r = {};
    const bool ok = runtime_init(&r, nullptr, threads, err) && s->fit(&r, t, seed, model, err);
    runtime_free(&r);
    return ok;
}

static float_array fitted(const subject *s, const feature_table *t, uint64_t seed, int threads)
{
    error err;
    float_array model = {};
    assert_ok(try_fit(s, t, seed, threads, &model, &err));
    assert_true(s->reader->is_sound(model.items, model.count));
    return model;
}

static double chance_of_row(const subject *s, float_array model, const feature_table *t, size_t i)
{
    return s->reader->chance(model.items, t->values + i * t->width, t->width);
}

static bool are_equal(float_array a, float_array b)
{
    return str_equal((str){(const char *)a.items, a.count * sizeof(float)},
                     (str){(const char *)b.items, b.count * sizeof(float)});
}

static void it_learns_a_rule_that_is_not_linear(void **state)
{
    const feature_table seen = crossed_table(640, 4, 1), unseen = crossed_table(1000, 4, 2);
    float_array model = fitted(*state, &seen, 0, 1);
    size_t right = 0;
    for (size_t i = 0; i < unseen.rows; i++)
        right += (chance_of_row(*state, model, &unseen, i) > 0.5) == unseen.adversarial[i];
    assert_in_range(right, 920, 1000);
    array_free(&model);
}

static void the_model_depends_on_the_seed_and_not_on_the_threads(void **state)
{
    const feature_table t = crossed_table(60, 90, 3);
    float_array first = fitted(*state, &t, 0, 1);
    const struct {
        uint64_t seed;
        int threads;
    } runs[] = {{0, 1}, {0, 3}, {1, 1}, {1ull << 63, 1}};
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        float_array model = fitted(*state, &t, runs[i].seed, runs[i].threads);
        assert_int_equal(are_equal(model, first), runs[i].seed == 0);
        array_free(&model);
    }
    array_free(&first);
}

static void fits_may_run_side_by_side(void **state)
{
    enum { FITS = 4 };
    const feature_table t = crossed_table(60, 10, 9);
    float_array models[FITS] = {};
#pragma omp parallel for num_threads(2)
    for (size_t seed = 0; seed < FITS; seed++)
        try_fit(*state, &t, seed, 1, &models[seed], &(error){});
    for (size_t seed = 0; seed < FITS; seed++) {
        float_array alone = fitted(*state, &t, seed, 1);
        assert_true(are_equal(models[seed], alone));
        array_free(&alone);
        array_free(&models[seed]);
    }
}

static void short_rows_are_padded_and_long_ones_cut(void **state)
{
    enum { WIDTH = 4, LONGER = 12 };
    const learner *reader = ((const subject *)*state)->reader;
    const feature_table t = crossed_table(100, WIDTH, 4);
    const float longer[LONGER] = {-0.9f, -0.8f, 0.7f, -0.6f, 5, -5, 5, -5, 5, -5, 5, -5};
    float_array model = fitted(*state, &t, 0, 1);
    for (size_t count = 0; count <= LONGER; count++) {
        float exact[WIDTH] = {};
        memcpy(exact, longer, min_size(count, WIDTH) * sizeof *exact);
        assert_true(reader->chance(model.items, longer, count) ==
                    reader->chance(model.items, exact, WIDTH));
    }
    array_free(&model);
}

static void it_fits_two_rows_of_any_allowed_width(void **state)
{
    const subject *s = *state;
    const float *zeros = allocate(2 * FEATURE_TABLE_MAX_WIDTH, sizeof *zeros);
    const size_t widths[] = {1, FEATURE_TABLE_MAX_WIDTH};
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        const feature_table t = {zeros, (bool[]){true, false}, 2, widths[i]};
        float_array model = fitted(s, &t, 0, 1);
        assert_float_equal(s->reader->chance(model.items, nullptr, 0), 0.5, 0.01);
        array_free(&model);
    }
}

static void it_refuses_what_cannot_be_learnt_from(void **state)
{
    const float values[] = {1, 2, NAN, -INFINITY, 3};
    const bool kinds[] = {false, true, true};
    const struct {
        feature_table table;
        const char *words;
    } cases[] = {
        {{nullptr, nullptr, 0, 1}, "0 clean and 0 adversarial"},
        {{values, kinds, 1, 1}, "1 clean and 0 adversarial"},
        {{values, kinds + 1, 2, 1}, "0 clean and 2 adversarial"},
        {{values, kinds, 2, 0}, "0 features"},
        {{values, kinds, 2, 1537}, "1537 features to learn from, expected 1 to 1536"},
        {{values, kinds, 2, 2}, "text 2: feature 1 is not a finite number"},
        {{values + 3, kinds, 2, 1}, "text 1: feature 1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        error err;
        float_array model = {};
        assert_fails(try_fit(*state, &cases[i].table, 0, 1, &model, &err), ERROR_INPUT,
                     cases[i].words);
        assert_null(model.items);
    }
}

static float damaged_number(rng *random)
{
    static const float edges[] = {NAN,     INFINITY, -INFINITY, FLT_MAX, -FLT_MAX,
                                  0x1p32f, 0x1p64f,  1e6f,      -1,      0,
                                  0.5f,    1,        30,        1535,    1536};
    const uint32_t bits = (uint32_t)rng_next(random);
    float any;
    memcpy(&any, &bits, sizeof any);
    return rng_below(random, 2) ? edges[rng_below(random, COUNT_OF(edges))] : any;
}

/* Each copy has a block of exactly its size, so that ASan sees any read past it. */
static void a_damaged_model_is_refused_or_gives_a_chance(void **state)
{
    enum { TRIALS = 3000 };
    const subject *s = *state;
    const feature_table t = crossed_table(100, 3, 6);
    float_array model = fitted(s, &t, 0, 1);
    for (size_t size = 0; size < model.count; size++)
        assert_false(s->reader->is_sound(size ? model.items : nullptr, size));

    rng random = {7};
    size_t refused = 0;
    for (size_t trial = 0; trial < TRIALS; trial++) {
        error err;
        float_array copy = {};
        assert_ok(array_grow(&copy.items, &copy.capacity, 0, model.count, sizeof(float), &err));
        copy.count = model.count;
        memcpy(copy.items, model.items, model.count * sizeof(float));
        const size_t within = trial % 4 ? copy.count : 4; /* the sizes come first */
        for (size_t harms = 1 + rng_below(&random, 3); harms > 0; harms--)
            copy.items[rng_below(&random, within)] = damaged_number(&random);
        const bool sound = s->reader->is_sound(copy.items, copy.count);
        refused += !sound;
        for (size_t i = 0; sound && i < 10; i++) {
            const double chance = chance_of_row(s, copy, &t, i);
            assert_true(chance >= 0 && chance <= 1);
        }
        array_free(&copy);
    }
    assert_in_range(refused, TRIALS / 10, TRIALS - TRIALS / 10);
    array_free(&model);
}

static void the_mlp_reports_an_overflow(void **state)
{
    error err;
    float_array model = {};
    const feature_table t = {(float[]){FLT_MAX, FLT_MAX}, (bool[]){true, false}, 2, 1};
    assert_fails(try_fit(*state, &t, 0, 1, &model, &err), ERROR_INPUT, "too large");
    assert_null(model.items);
}

/* Padded with zeros to 1536 columns, as in the paper. */
static DMatrixHandle xgboost_table(const feature_table *t)
{
    DMatrixHandle table;
    float (*padded)[1536] = allocate(t->rows, sizeof *padded);
    float *labels = allocate(t->rows, sizeof *labels);
    for (size_t i = 0; i < t->rows; i++) {
        memcpy(padded[i], t->values + i * t->width, t->width * sizeof(float));
        labels[i] = t->adversarial[i] ? 1 : 0;
    }
    assert_false(XGDMatrixCreateFromMat(*padded, t->rows, COUNT_OF(*padded), NAN, &table) ||
                 XGDMatrixSetFloatInfo(table, "label", labels, t->rows));
    return table;
}

/* The paper's settings, and the seed 11. */
static BoosterHandle xgboost_trained(DMatrixHandle table)
{
    char words[] = "objective binary:logistic tree_method exact max_depth 3 eta 0.34281802 "
                   "min_split_loss 0.6770816 min_child_weight 2.5520658 max_delta_step 0.71469694 "
                   "subsample 0.61460966 colsample_bytree 0.73929816 colsample_bylevel 0.87191725 "
                   "alpha 0.9064181 lambda 0.5686102 base_score 0.5 scale_pos_weight 1 seed 11 "
                   "nthread 1";
    BoosterHandle booster;
    assert_false(XGBoosterCreate(&table, 1, &booster));
    for (char *rest = words; rest;) {
        const char *name = strsep(&rest, " ");
        assert_false(XGBoosterSetParam(booster, name, strsep(&rest, " ")));
    }
    for (int round = 0; round < 29; round++)
        assert_false(XGBoosterUpdateOneIter(booster, round, table));
    return booster;
}

/* Splits fall halfway between even steps, so some of the odd steps lie exactly on a bound. */
static feature_table in_steps(feature_table t, float step)
{
    for (size_t i = 0; i < t.rows * t.width; i++)
        ((float *)t.values)[i] = step * roundf(t.values[i] / step);
    return t;
}

/* The small tables give trees that end early, or have no split at all. */
static void the_forest_predicts_as_xgboost_does(void **state)
{
    const size_t shapes[][2] = {{12, 2}, {60, 5}, {400, 30}, {100, 1536}};
    for (size_t i = 0; i < 2 * COUNT_OF(shapes); i++) {
        const size_t rows = shapes[i / 2][0], width = shapes[i / 2][1];
        const float step = i % 2 ? 0.25f : 0x1p-22f;
        const feature_table seen = in_steps(crossed_table(rows, width, i), step);
        const feature_table unseen = in_steps(crossed_table(500, width, 100 + i), step / 2);
        float_array model = fitted(*state, &seen, 11, 1);

        DMatrixHandle training = xgboost_table(&seen), asked = xgboost_table(&unseen);
        BoosterHandle booster = xgboost_trained(training);
        bst_ulong count;
        const float *expected;
        assert_false(XGBoosterPredict(booster, asked, 0, 0, 0, &count, &expected));
        assert_int_equal(count, unseen.rows);
        for (size_t row = 0; row < count; row++) /* XGBoost adds in fp32 */
            assert_float_equal(chance_of_row(*state, model, &unseen, row), expected[row], 1e-6);
        assert_false(XGBoosterFree(booster) || XGDMatrixFree(training) || XGDMatrixFree(asked));
        array_free(&model);
    }
}

static void xgboost_prints_nothing_even_if_it_was_told_to(void **state)
{
    error err;
    float_array model = {};
    const feature_table t = crossed_table(60, 5, 8);
    FILE *heard = tmpfile();
    const int out = dup(STDOUT_FILENO), errors = dup(STDERR_FILENO);
    if (!heard)
        fail_test("no temporary file");
    assert_false(XGBSetGlobalConfig("{\"verbosity\": 3}"));

    fflush(nullptr);
    dup2(fileno(heard), STDOUT_FILENO);
    dup2(fileno(heard), STDERR_FILENO);
    const bool ok = try_fit(*state, &t, 0, 1, &model, &err);
    fflush(nullptr);
    dup2(out, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);

    assert_ok(ok);
    assert_int_equal(lseek(fileno(heard), 0, SEEK_END), 0);
    assert_false(fclose(heard) || close(out) || close(errors));
    array_free(&model);
}

#define TEST_OF(s, test) {#s ": " #test, test, .initial_state = &(s)}
#define TEST_OF_BOTH(test) TEST_OF(mlp, test), TEST_OF(forest, test)

int main(void)
{
    subject mlp = {&mlp_learner, mlp_fit}, forest = {&forest_learner, buckler_xgboost()->fit};
    const struct CMUnitTest tests[] = {
        TEST_OF_BOTH(it_learns_a_rule_that_is_not_linear),
        TEST_OF_BOTH(the_model_depends_on_the_seed_and_not_on_the_threads),
        TEST_OF_BOTH(fits_may_run_side_by_side),
        TEST_OF_BOTH(short_rows_are_padded_and_long_ones_cut),
        TEST_OF_BOTH(it_fits_two_rows_of_any_allowed_width),
        TEST_OF_BOTH(it_refuses_what_cannot_be_learnt_from),
        TEST_OF_BOTH(a_damaged_model_is_refused_or_gives_a_chance),
        TEST_OF(mlp, the_mlp_reports_an_overflow),
        TEST_OF(forest, the_forest_predicts_as_xgboost_does),
        TEST_OF(forest, xgboost_prints_nothing_even_if_it_was_told_to),
    };
    const int failed = cmocka_run_group_tests(tests, nullptr, nullptr);
    arena_free(&memory);
    return failed;
}
