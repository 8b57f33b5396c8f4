/* The features, the mask rate and the cache, on models whose answers are worked out by hand. */
#include <math.h>
#include <sqlite3.h>

#include "api/detector.h"
#include "base/numbers.h"
#include "io/file.h"
#include "tests/support/fixed_models.h"
#include "tests/support/testing.h"

typedef struct {
    buckler_victim *victim;
    buckler_mlm *mlm;
    buckler_detector *detector;
} guarded;

static guarded open_with(buckler_callback callback, buckler_detector_options options)
{
    buckler_error err;
    guarded g;
    options.method = options.method ?: "mlmd";
    assert_done(buckler_victim_wrap(&callback, &g.victim, &err));
    assert_done(buckler_mlm_open(fixed_mlm_folder(), nullptr, &g.mlm, &err));
    assert_done(buckler_detector_open(g.victim, g.mlm, &options, &g.detector, &err));
    return g;
}

static void close_guarded(guarded g)
{
    buckler_detector_close(g.detector);
    buckler_mlm_close(g.mlm);
    buckler_victim_close(g.victim);
}

static void assert_features(buckler_callback callback, const char *name, const char *text,
                            const float *expected, size_t count)
{
    error err;
    const guarded g = open_with(callback, (buckler_detector_options){.method = name});
    inquiry q = {.d = &g.detector->core};
    finding f;
    assert_ok(examine(&q, (text_list){(str[]){str_of(text)}, nullptr, 1}, &f, &err));
    float features[FEATURE_TABLE_MAX_WIDTH];
    assert_int_equal(detector_features(g.detector, &f, features), count);
    for (size_t i = 0; i < count; i++)
        assert_float_equal(features[i], expected[i], 1e-6);
    arena_free(&q.memory);
    close_guarded(g);
}

/* The softmax of (2, 0, 0) leads by (e^2 - 1) / (e^2 + 2). Only the fill "bad" keeps the label. */
static void mlmd_features_are_leads_in_probability(void **)
{
    const float lead = (expf(2) - 1) / (expf(2) + 2);
    const buckler_callback keywords = keyword_callback(true);
    assert_features(keywords, "mlmd-mlp-unsorted", "a bad",
                    (float[]){lead, lead, lead, -lead, lead, -lead}, 6);
    assert_features(keywords, "mlmd-xgboost", "a bad",
                    (float[]){-lead, -lead, lead, lead, lead, lead}, 6);
}

/* The first logit counts the letters a, and the second the letters b. */
static bool count_letters(void *, const buckler_text *texts, size_t count, float *logits)
{
    memset(logits, 0, 2 * count * sizeof *logits);
    for (size_t i = 0; i < count; i++)
        for (const char *c = texts[i].data; c < texts[i].data + texts[i].size; c++)
            logits[2 * i + (*c == 'b')] += *c == 'a' || *c == 'b';
    return true;
}

/* Of (6, 4), hiding each word leaves (5, 4), (3, 0) and (4, 4). */
static void wdr_orders_reactions_by_saliency(void **)
{
    assert_features((buckler_callback){"letters", 2, .logits = count_letters}, "wdr",
                    "a aaabbbb aa", (float[]){3, 0, 1}, 3);
}

static buckler_verdict verdict_on(guarded g, buckler_text text)
{
    buckler_error err;
    buckler_verdict v;
    assert_done(buckler_detect(g.detector, &text, 1, &v, &err));
    buckler_verdicts_release(&v, 1);
    return v;
}

#define TEN_WORDS TEXT("1 2 3 4 bad 6 7 8 9 0")

/* Two of the three fills of "bad" change the label, so the score says whether it was drawn. */
static void each_word_is_as_likely_to_be_masked(void **)
{
    enum { SEEDS = 400 };
    buckler_error err;
    guarded g = open_with(keyword_callback(false), (buckler_detector_options){});
    size_t drawn = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        buckler_detector_close(g.detector);
        const buckler_detector_options rate = {"mlmd", .mask_rate = 0.3, .seed = seed};
        assert_done(buckler_detector_open(g.victim, g.mlm, &rate, &g.detector, &err));
        const buckler_verdict v = verdict_on(g, TEN_WORDS);
        assert_true(v.checked_words == 3 && v.unchecked_words == 7);
        assert_true(v.score == 1 || v.score == 7 / 9.0);
        drawn += v.score < 1;
    }
    assert_in_range(drawn, 0.23 * SEEDS, 0.37 * SEEDS);
    assert_int_equal(verdict_on(g, TEXT("bad film")).checked_words, 1);
    close_guarded(g);
}

static buckler_verdict verdict_through(const char *path, buckler_detector_options options,
                                       uint64_t *queries)
{
    buckler_error err;
    assert_done(buckler_cache_open(path, &options.cache, &err));
    const guarded g = open_with(keyword_callback(true), options);
    const buckler_verdict v = verdict_on(g, TEN_WORDS);
    *queries = buckler_victim_count(g.victim).queries;
    close_guarded(g);
    buckler_cache_close(options.cache);
    return v;
}

static void the_cache_spares_the_models_and_changes_no_score(void **)
{
    static const struct {
        buckler_detector_options options;
        uint64_t queries;
    } runs[] = {
        {{.method = "mlmd"}, 2 + 30},       {{.method = "mlmd"}, 0}, {{.mask_rate = 0.5}, 0},
        {{.mask_rate = 0.5, .seed = 3}, 0}, {{.fills = 2}, 1 + 20},  {{.method = "max-prob"}, 0},
        {{.method = "mlmd-m"}, 1 + 10},
    };
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        uint64_t queries;
        const buckler_verdict v = verdict_through(scratch_path("cache"), runs[i].options, &queries);
        assert_int_equal(queries, runs[i].queries);
        const guarded plain = open_with(keyword_callback(true), runs[i].options);
        assert_true(v.score == verdict_on(plain, TEN_WORDS).score);
        close_guarded(plain);
    }
}

static void run_sql(const char *path, const char *sql)
{
    sqlite3 *database;
    assert_int_equal(sqlite3_open(path, &database), SQLITE_OK);
    assert_int_equal(sqlite3_exec(database, sql, nullptr, nullptr, nullptr), SQLITE_OK);
    sqlite3_close(database);
}

static void other_files_and_damage_are_refused(void **)
{
    buckler_error err;
    buckler_detector_options options = {};
    const char *notes = scratch_file("notes", str_of("Some notes, which are not a database.\n"));
    assert_status(buckler_cache_open(notes, &options.cache, &err), BUCKLER_ERROR_FORMAT, "notes: ");
    run_sql(scratch_path("shop"), "CREATE TABLE orders (id)");
    assert_status(buckler_cache_open(scratch_path("shop"), &options.cache, &err),
                  BUCKLER_ERROR_FORMAT, "another database");

    const char *path = scratch_path("damaged");
    verdict_through(path, options, &(uint64_t){});
    run_sql(path, "UPDATE evidence SET value = substr(value, 1, 20)");
    assert_done(buckler_cache_open(path, &options.cache, &err));
    const guarded g = open_with(keyword_callback(true), options);
    assert_status(buckler_detect(g.detector, &TEN_WORDS, 1, &(buckler_verdict){}, &err),
                  BUCKLER_ERROR_FORMAT, "the cache is damaged");
    close_guarded(g);
    buckler_cache_close(options.cache);
    run_sql(path, "PRAGMA user_version = 2");
    assert_status(buckler_cache_open(path, &options.cache, &err), BUCKLER_ERROR_UNSUPPORTED,
                  "format 2");
}

/* The entry is three logits and the mark of truncation. */
static void a_cached_nan_gives_no_verdict(void **)
{
    buckler_error err;
    buckler_detector_options options = {"max-prob", .has_threshold = true, .threshold = 0.5};
    const char *path = scratch_path("nan");
    verdict_through(path, options, &(uint64_t){});
    run_sql(path, "UPDATE evidence SET value = x'FFFFFFFF000000000000000000000000'");
    assert_done(buckler_cache_open(path, &options.cache, &err));
    const guarded g = open_with(keyword_callback(true), options);
    assert_status(buckler_detect(g.detector, &TEN_WORDS, 1, &(buckler_verdict){}, &err),
                  BUCKLER_ERROR_FORMAT, "the cache is damaged: it gave the score");
    close_guarded(g);
    buckler_cache_close(options.cache);
}

/* It can only tell a flipped label, and the imitation has nothing to go by. */
static void fast_calibrates_on_labels_alone(void **)
{
    buckler_error err;
    buckler_text clean[FEWEST_CLEAN_TEXTS];
    const char *whole = "good film good film good film bad film good film good film";
    for (size_t i = 0; i < COUNT_OF(clean); i++)
        clean[i] = (buckler_text){whole, 4 + i};
    const buckler_detector_options fast = {.method = "fast"};
    guarded g = open_with(keyword_callback(false), fast);
    buckler_calibration c;
    const char *path = scratch_path("fast.json");
    assert_done(
        buckler_calibrate(g.detector, clean, COUNT_OF(clean), 0.1, path, nullptr, &c, &err));
    close_guarded(g);
    g = open_with(keyword_callback(false), (buckler_detector_options){"fast", .guard = path});
    assert_int_equal(verdict_on(g, TEXT("awful")).decision, BUCKLER_ADVERSARIAL);
    close_guarded(g);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mlmd_features_are_leads_in_probability),
        cmocka_unit_test(wdr_orders_reactions_by_saliency),
        cmocka_unit_test(each_word_is_as_likely_to_be_masked),
        cmocka_unit_test(the_cache_spares_the_models_and_changes_no_score),
        cmocka_unit_test(fast_calibrates_on_labels_alone),
        cmocka_unit_test(other_files_and_damage_are_refused),
        cmocka_unit_test(a_cached_nan_gives_no_verdict),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
