/* Every gap is filled with "good", "bad" and "film", so each score is worked out by hand. */
#include <math.h>
#include <pthread.h>

#include "base/array.h"
#include "base/numbers.h"
#include "calibrate/guard.h"
#include "io/file.h"
#include "tests/support/fixed_models.h"
#include "tests/support/testing.h"

typedef struct {
    buckler_victim *victim;
    buckler_mlm *mlm;
    buckler_detector *detector;
} guarded;

static buckler_status open_guarded(guarded *g, buckler_callback callback,
                                   buckler_detector_options options, buckler_error *out)
{
    buckler_error err;
    options.method = options.method ?: "mlmd";
    assert_done(buckler_victim_wrap(&callback, &g->victim, &err));
    assert_done(buckler_mlm_open(fixed_mlm_folder(), nullptr, &g->mlm, &err));
    return buckler_detector_open(g->victim, g->mlm, &options, &g->detector, out);
}

static guarded guard_at(buckler_callback callback, double threshold)
{
    buckler_error err;
    guarded g;
    const buckler_detector_options options = {.has_threshold = true, .threshold = threshold};
    assert_done(open_guarded(&g, callback, options, &err));
    return g;
}

static void close_guarded(guarded g)
{
    buckler_detector_close(g.detector);
    buckler_mlm_close(g.mlm);
    buckler_victim_close(g.victim);
}

static const struct {
    const char *text;
    double score;
    int label, repaired_label; /* at a threshold of 0.8 */
    size_t checked, unchecked, suspect_count;
    buckler_span first_suspect;
} cases[] = {
    {"a fine, dull film", 8 / 12.0, 0, 1, 4, 0, 4, {0, 1}},
    {"a  bad\tfilm", 7 / 9.0, 1, 0, 3, 0, 1, {3, 6}},
    {"é awful.", 3 / 6.0, 2, 0, 2, 0, 1, {3, 9}},
    {"bad awful", 3 / 6.0, 2, 1, 2, 0, 1, {4, 9}},
    {"a bad film , no ?", 16 / 18.0, 1, 1, 6, 0, 1, {2, 5}},
    {"bad bad", 1, 1, 1, 2, 0, 0, {0, 0}},
    {"awful", 0, 2, 0, 1, 0, 1, {0, 5}},
    {" \n", 1, 0, 0, 0, 0, 0, {0, 0}},
    {"1 2 3 4 5 6 7 8 9 a b c d e f bad", 1, 1, 1, 14, 2, 0, {0, 0}},
};

enum { MANY = 150 * COUNT_OF(cases) }; /* several groups' worth */

static void *detect_cases(void *detector)
{
    buckler_text texts[MANY];
    for (size_t i = 0; i < MANY; i++) {
        const char *text = cases[i % COUNT_OF(cases)].text;
        texts[i] = (buckler_text){text, strlen(text)};
    }
    buckler_verdict *verdicts = calloc(MANY, sizeof *verdicts);
    if (verdicts && buckler_detect(detector, texts, MANY, verdicts, nullptr) == BUCKLER_OK)
        return verdicts;
    free(verdicts);
    return nullptr;
}

static void check_and_free(buckler_verdict *verdicts)
{
    if (!verdicts)
        fail_test("detection failed");
    for (size_t i = 0; i < MANY; i++) {
        const buckler_verdict *v = &verdicts[i];
        const size_t c = i % COUNT_OF(cases);
        if (v->score != cases[c].score)
            fail_test("\"%s\" scores %g, not %g", cases[c].text, v->score, cases[c].score);
        assert_int_equal(v->decision, v->score < 0.8 ? BUCKLER_ADVERSARIAL : BUCKLER_CLEAN);
        assert_int_equal(v->label, cases[c].label);
        assert_int_equal(v->repaired_label, cases[c].repaired_label);
        assert_int_equal(v->checked_words, cases[c].checked);
        assert_int_equal(v->unchecked_words, cases[c].unchecked);
        assert_int_equal(v->suspect_count, cases[c].suspect_count);
        if (v->suspect_count > 0)
            assert_memory_equal(v->suspects, &cases[c].first_suspect, sizeof *v->suspects);
    }
    buckler_verdicts_release(verdicts, MANY);
    free(verdicts);
}

static void verdicts_need_only_labels(void **)
{
    for (int with_logits = 0; with_logits < 2; with_logits++) {
        const guarded g = guard_at(keyword_callback(with_logits), 0.8);
        check_and_free(detect_cases(g.detector));
        close_guarded(g);
    }
}

static void threads_may_share_a_detector(void **)
{
    const guarded g = guard_at(keyword_callback(true), 0.8);
    pthread_t threads[3];
    void *verdicts[COUNT_OF(threads)];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], nullptr, detect_cases, g.detector), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_join(threads[i], &verdicts[i]), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        check_and_free(verdicts[i]);
    close_guarded(g);
}

/* Closes `g`. */
static buckler_verdict only_verdict(guarded g, buckler_text text)
{
    buckler_error err;
    buckler_verdict verdict;
    assert_done(buckler_detect(g.detector, &text, 1, &verdict, &err));
    buckler_verdicts_release(&verdict, 1);
    close_guarded(g);
    return verdict;
}

static bool record(void *context, const buckler_text *texts, size_t count, int *labels)
{
    error err;
    for (size_t i = 0; i < count; i++) {
        assert_ok(buffer_format(context, &err, "%.*s|", STR_ARGS(texts[i])));
        labels[i] = 0;
    }
    return true;
}

static void the_victim_sees_each_refilled_text_once(void **)
{
    buffer seen = {};
    const buckler_callback recorder = {"recorder", 2, .labels = record, .context = &seen};
    only_verdict(guard_at(recorder, 0.8), TEXT("good \tfine,\n"));
    assert_str_is(buffer_str(&seen), "good \tfine,\n|bad \tfine,\n|film \tfine,\n|"
                                     "good  good\n|good  bad\n|good  film\n|");
    array_free(&seen);
}

static void only_a_score_below_a_threshold_is_adversarial(void **)
{
    const buckler_callback keywords = keyword_callback(false);
    const buckler_text half = TEXT("bad awful");
    assert_int_equal(only_verdict(guard_at(keywords, 0.5), half).decision, BUCKLER_CLEAN);
    assert_int_equal(only_verdict(guard_at(keywords, nextafter(0.5, 1)), half).decision,
                     BUCKLER_ADVERSARIAL);

    buckler_error err;
    guarded g;
    assert_done(open_guarded(&g, keywords, (buckler_detector_options){}, &err));
    const buckler_verdict verdict = only_verdict(g, half);
    assert_int_equal(verdict.decision, BUCKLER_UNDECIDED);
    assert_int_equal(verdict.repaired_label, -1);
}

static void assert_not_opened(buckler_callback callback, buckler_detector_options options,
                              buckler_status status, const char *words)
{
    buckler_error err;
    guarded g;
    assert_status(open_guarded(&g, callback, options, &err), status, words);
    assert_null(g.detector);
    close_guarded(g);
}

static const char *saved_guard(const char *name, guard_file guard)
{
    error err;
    const char *path = scratch_path(name);
    strcpy(guard.precision, "fp32");
    assert_ok(guard_save(&guard, path, &err));
    return path;
}

static void wrong_options_are_refused(void **)
{
    const struct {
        buckler_detector_options options;
        buckler_status status;
        const char *words;
    } wrong[] = {
        {{.method = "magic"}, BUCKLER_ERROR_USAGE, "\"magic\""},
        {{.has_threshold = true, .threshold = 1.5}, BUCKLER_ERROR_USAGE, "expected 0 to 1"},
        {{.has_threshold = true, .threshold = NAN}, BUCKLER_ERROR_USAGE, "expected 0 to 1"},
        {{.guard = scratch_path("absent.json")}, BUCKLER_ERROR_IO, "absent.json"},
        {{.guard = scratch_file("empty.json", str_of("{}"))}, BUCKLER_ERROR_FORMAT, "empty.json"},
        {{.guard = saved_guard("nameless.json", (guard_file){.detector = ""})},
         BUCKLER_ERROR_UNSUPPORTED,
         "nameless.json: the guard is for the detector \"\""},
        {{.guard = saved_guard("greedy.json", (guard_file){.detector = "mlmd", .fills = 17})},
         BUCKLER_ERROR_FORMAT,
         "greedy.json: the guard's \"fills\" is 17"},
    };
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_not_opened(keyword_callback(true), wrong[i].options, wrong[i].status,
                          wrong[i].words);
}

/* Fails once it has answered as many calls as `context` allows. */
static bool run_out(void *context, const buckler_text *texts, size_t count, int *labels)
{
    return --*(int *)context >= 0 && keyword_callback(false).labels(nullptr, texts, count, labels);
}

/* The sanitizer sees to it that the earlier verdicts' suspects are freed. */
static void a_failure_part_way_leaves_nothing_to_free(void **)
{
    const guarded g =
        guard_at((buckler_callback){"brief", 3, nullptr, nullptr, run_out, &(int){1}}, 0.8);
    static buckler_text texts[MANY];
    static buckler_verdict verdicts[MANY];
    for (size_t i = 0; i < MANY; i++)
        texts[i] = i + 1 < MANY ? TEXT("awful") : TEXT("something new");
    buckler_error err;
    assert_status(buckler_detect(g.detector, texts, MANY, verdicts, &err), BUCKLER_ERROR_CANCELLED,
                  "brief: the callback failed");
    memset(verdicts, 0, sizeof verdicts);
    close_guarded(g);
}

static bool cancel(void *, const char *, uint64_t done, uint64_t)
{
    return done == 0;
}

static void a_guard_holds_the_calibration_for_a_callback_of_that_name(void **)
{
    buckler_error err;
    buckler_callback keywords = keyword_callback(false);
    guarded g = guard_at(keywords, 1);
    const buckler_text clean[] = {TEXT("bad bad"), TEXT("awful"), TEXT(""), TEXT("bad awful"),
                                  TEXT("fine")};
    const buckler_detector_options stored = {.guard = scratch_path("guard.json")};
    buckler_calibration c;
    assert_status(buckler_calibrate(g.detector, clean, 5, 0.25, stored.guard,
                                    &(buckler_progress){.report = cancel}, &c, &err),
                  BUCKLER_ERROR_CANCELLED, "cancelled");
    assert_false(is_file(stored.guard));
    assert_done(buckler_calibrate(g.detector, clean, 5, 0.25, stored.guard, nullptr, &c, &err));
    assert_true(c.threshold == 0.5 && c.fpr == 0.25 && c.texts == 4);
    close_guarded(g);

    assert_done(open_guarded(&g, keywords, stored, &err));
    assert_true(buckler_detector_describe(g.detector)->threshold == 0.5);
    assert_int_equal(only_verdict(g, TEXT("awful")).decision, BUCKLER_ADVERSARIAL);
    keywords.name = "retrained";
    assert_not_opened(keywords, stored, BUCKLER_ERROR_INPUT, "another victim");
}

static void a_refused_lesson_leaves_the_threshold(void **)
{
    const buckler_lessons too_few = {
        .training = {&TEXT("good"), (int[]){0}, 1},
        .originals = &TEXT("good"),
        .perturbed = &TEXT("bad"),
        .attacks = 1,
    };
    static const char *const methods[] = {"fast", "mlmd-mlp"};
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        buckler_error err;
        guarded g;
        const buckler_detector_options o = {methods[i], .has_threshold = true, .threshold = 0.3};
        assert_done(open_guarded(&g, keyword_callback(true), o, &err));
        assert_status(buckler_detector_learn(g.detector, &too_few, &err), BUCKLER_ERROR_INPUT,
                      "takes at least");
        const buckler_detector_info *info = buckler_detector_describe(g.detector);
        assert_true(info->has_threshold && info->threshold == 0.3);
        close_guarded(g);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(verdicts_need_only_labels),
        cmocka_unit_test(threads_may_share_a_detector),
        cmocka_unit_test(the_victim_sees_each_refilled_text_once),
        cmocka_unit_test(only_a_score_below_a_threshold_is_adversarial),
        cmocka_unit_test(wrong_options_are_refused),
        cmocka_unit_test(a_failure_part_way_leaves_nothing_to_free),
        cmocka_unit_test(a_guard_holds_the_calibration_for_a_callback_of_that_name),
        cmocka_unit_test(a_refused_lesson_leaves_the_threshold),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
