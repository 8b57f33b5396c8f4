#include <math.h>

#include "base/numbers.h"
#include "tests/support/fixed_models.h"
#include "tests/support/testing.h"

static buckler_victim *wrap(buckler_callback callback)
{
    buckler_error err;
    buckler_victim *v;
    assert_done(buckler_victim_wrap(&callback, &v, &err));
    return v;
}

static void a_callback_with_logits_gives_labels_and_probabilities(void **)
{
    buckler_error err;
    buckler_victim *v = wrap(keyword_callback(true));
    const buckler_text texts[] = {TEXT("bad"), TEXT("a\0awful"), {"bad", 2}, {}, TEXT("bad")};
    const int expected[] = {1, 2, 0, 0, 1};
    buckler_prediction predictions[5];
    float logits[5][3], probabilities[5][3];
    assert_done(buckler_predict(v, texts, 5, predictions, *logits, *probabilities, &err));
    for (size_t i = 0; i < 5; i++) {
        assert_int_equal(predictions[i].label, expected[i]);
        assert_false(predictions[i].truncated);
        for (int j = 0; j < 3; j++) {
            const float logit = j == expected[i] ? 2 : 0;
            assert_true(logits[i][j] == logit);
            assert_true(fabs(probabilities[i][j] - exp((double)logit) / (exp(2) + 2)) < 1e-6);
        }
    }
    assert_done(buckler_predict(v, nullptr, 0, nullptr, nullptr, nullptr, &err));
    assert_int_equal(buckler_victim_count(v).queries, 5);
    assert_int_equal(buckler_victim_count(v).passes, 4);
    buckler_victim_close(v);
}

static void a_callback_with_labels_only_invents_no_logits(void **)
{
    buckler_error err;
    buckler_victim *v = wrap(keyword_callback(false));
    buckler_prediction prediction;
    assert_done(buckler_predict(v, &TEXT("awful"), 1, &prediction, nullptr, nullptr, &err));
    assert_int_equal(prediction.label, 2);
    float values[3];
    assert_status(buckler_predict(v, &TEXT("awful"), 1, &prediction, values, nullptr, &err),
                  BUCKLER_ERROR_UNSUPPORTED, "keywords gives only labels");
    assert_status(buckler_predict(v, &TEXT("awful"), 1, &prediction, nullptr, values, &err),
                  BUCKLER_ERROR_UNSUPPORTED, "keywords gives only labels");
    buckler_victim_close(v);
}

static void names_are_copied_or_numbered(void **)
{
    buckler_callback callback = keyword_callback(true);
    buckler_victim *numbered = wrap(callback);
    char last[] = "worst";
    callback.class_names = (const char *[]){"fine", "poor", last};
    buckler_victim *named = wrap(callback);
    last[0] = '?';
    assert_int_equal(buckler_victim_describe(named)->labels, 3);
    assert_string_equal(buckler_victim_describe(named)->label_names[2], "worst");
    assert_string_equal(buckler_victim_describe(numbered)->label_names[2], "2");
    buckler_victim_close(named);
    buckler_victim_close(numbered);
}

static void an_incomplete_callback_is_refused(void **)
{
    const buckler_callback a = keyword_callback(true), b = keyword_callback(false);
    const buckler_callback wrong[] = {
        {.classes = 3, .logits = a.logits},
        {.name = "one class", .classes = 1, .logits = a.logits},
        {.name = "neither", .classes = 3},
        {.name = "both", .classes = 3, .logits = a.logits, .labels = b.labels},
    };
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        buckler_error err;
        buckler_victim *v = (buckler_victim *)&err;
        assert_status(buckler_victim_wrap(&wrong[i], &v, &err), BUCKLER_ERROR_USAGE, "needs");
        assert_null(v);
    }
}

/* Answers with the label in `context`, or fails without one. */
static bool given_label(void *context, const buckler_text *, size_t count, int *labels)
{
    for (size_t i = 0; context && i < count; i++)
        labels[i] = *(int *)context;
    return context;
}

static void assert_refused(int *label, buckler_text text, buckler_status status, const char *words)
{
    buckler_error err;
    buckler_victim *v =
        wrap((buckler_callback){"given", 2, .labels = given_label, .context = label});
    const buckler_text texts[] = {TEXT("fine"), text};
    buckler_prediction predictions[2];
    assert_status(buckler_predict(v, texts, 2, predictions, nullptr, nullptr, &err), status, words);
    assert_int_equal(buckler_predict(v, texts, 2, predictions, nullptr, nullptr, nullptr), status);
    buckler_victim_close(v);
}

static void a_failing_or_confused_callback_fails_the_call(void **)
{
    assert_refused(nullptr, TEXT("a"), BUCKLER_ERROR_CANCELLED, "given: the callback failed");
    assert_refused(&(int){2}, TEXT("a"), BUCKLER_ERROR_FORMAT, "the label 2, expected 0 to 1");
    assert_refused(&(int){-1}, TEXT("a"), BUCKLER_ERROR_FORMAT, "the label -1, expected 0 to 1");
}

static void a_bad_text_is_named_before_the_callback_runs(void **)
{
    static const char huge[(16 << 20) + 1];
    assert_refused(nullptr, TEXT("fine\xf0\x9f"), BUCKLER_ERROR_INPUT, "text 2");
    assert_refused(nullptr, (buckler_text){huge, sizeof huge}, BUCKLER_ERROR_INPUT, "text 2");
}

static void count_closing(void *closings)
{
    ++*(int *)closings;
}

static buckler_status be_offline(void *, const buckler_text *, size_t, const buckler_progress *,
                                 float *, bool *, buckler_error *err)
{
    *err = (buckler_error){"offline"};
    return BUCKLER_ERROR_IO;
}

static void a_backend_gives_its_own_errors_and_is_closed_once(void **)
{
    int closings = 0;
    buckler_backend backend = {.name = "mine",
                               .outputs = 1,
                               .output_names = (const char *[]){"toxic"},
                               .classify = be_offline,
                               .close = count_closing,
                               .context = &closings};
    buckler_error err;
    buckler_victim *v;
    assert_status(buckler_victim_adopt(&backend, nullptr, &v, &err), BUCKLER_ERROR_USAGE,
                  "sigmoid");
    backend.sigmoid = true;
    assert_status(buckler_victim_adopt(&backend, &(buckler_options){.label = "rude"}, &v, &err),
                  BUCKLER_ERROR_USAGE, "no label rude");
    assert_int_equal(closings, 2);

    assert_done(buckler_victim_adopt(&backend, nullptr, &v, &err));
    assert_status(
        buckler_predict(v, &TEXT("a"), 1, &(buckler_prediction){}, nullptr, nullptr, &err),
        BUCKLER_ERROR_IO, "offline");
    buckler_victim_close(v);
    assert_int_equal(closings, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_callback_with_logits_gives_labels_and_probabilities),
        cmocka_unit_test(a_callback_with_labels_only_invents_no_logits),
        cmocka_unit_test(names_are_copied_or_numbered),
        cmocka_unit_test(an_incomplete_callback_is_refused),
        cmocka_unit_test(a_failing_or_confused_callback_fails_the_call),
        cmocka_unit_test(a_bad_text_is_named_before_the_callback_runs),
        cmocka_unit_test(a_backend_gives_its_own_errors_and_is_closed_once),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
