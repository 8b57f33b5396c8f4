#include "base/random.h"
#include "calibrate/threshold.h"
#include "tests/support/testing.h"

static void the_threshold_is_the_score_at_the_rates_index(void **)
{
    error err;
    double scores[100], threshold;
    for (int i = 0; i < 100; i++)
        scores[i] = 99 - i;
    const sorted_scores clean = scores_sort(scores, 100);
    for (int percent = 1; percent < 100; percent++) {
        assert_ok(threshold_for_fpr(clean, percent / 100.0, &threshold, &err));
        assert_true(threshold == percent);
        assert_ok(threshold_for_fpr(clean, (percent + 0.9) / 100, &threshold, &err));
        assert_true(threshold == percent);
    }
}

static void ties_never_push_the_rate_over(void **)
{
    error err;
    double threshold;
    const sorted_scores clean = scores_sort((double[]){1, 0.9, 0.5, 0.9, 1, 0.9, 1, 1, 1, 1}, 10);
    assert_ok(threshold_for_fpr(clean, 0.3, &threshold, &err));
    assert_true(threshold == 0.9);
    assert_int_equal(scores_below(clean, threshold), 1);
}

static void too_few_texts_are_told_how_many_it_takes(void **)
{
    error err;
    assert_fails(fpr_check(0.01, 99, &err), ERROR_INPUT, "at least 100 clean texts, found 99");
    assert_ok(fpr_check(0.01, 100, &err));
    assert_fails(fpr_check(0.03, 33, &err), ERROR_INPUT, "at least 34 clean");
    assert_ok(fpr_check(0.03, 34, &err));
    assert_fails(fpr_check(0.5, 0, &err), ERROR_INPUT, "at least 2 clean");
    assert_fails(fpr_check(5, 100, &err), ERROR_USAGE, "between 0 and 1");
    assert_fails(fpr_check(0, 100, &err), ERROR_USAGE, "between 0 and 1");
    assert_fails(fpr_check(NAN, 100, &err), ERROR_USAGE, "between 0 and 1");
}

enum { MOST_TEXTS = 24, STEPS = 8 };

/* Every observed score in ascending order, each judged by counting. */
static double best_by_trial(const double *scores, size_t count, size_t adversarial, bool by_f1)
{
    double best = NAN, best_merit = -1;
    for (int step = 0; step < STEPS; step++) {
        double right = 0, caught = 0, flagged = 0;
        bool observed = false;
        for (size_t i = 0; i < count; i++) {
            observed |= scores[i] == step;
            right += (scores[i] < step) == (i < adversarial);
            caught += scores[i] < step && i < adversarial;
            flagged += scores[i] < step;
        }
        const double merit = by_f1 ? 2 * caught / (flagged + (double)adversarial) : right;
        if (observed && merit >= best_merit)
            best = step, best_merit = merit;
    }
    return best;
}

static void best_thresholds_match_trying_every_score(void **)
{
    rng r = {3};
    for (int trial = 0; trial < 2000; trial++) {
        double scores[MOST_TEXTS] = {};
        const size_t count = 2 + rng_below(&r, MOST_TEXTS - 1),
                     split = 1 + rng_below(&r, count - 1);
        for (size_t i = 0; i < count; i++)
            scores[i] = (double)rng_below(&r, i < split ? STEPS - 2 : STEPS);
        const sorted_scores adversarial = scores_sort(scores, split);
        const sorted_scores clean = scores_sort(scores + split, count - split);
        assert_true(best_threshold(clean, adversarial, confusion_accuracy) ==
                    best_by_trial(scores, count, split, false));
        assert_true(best_threshold(clean, adversarial, confusion_f1) ==
                    best_by_trial(scores, count, split, true));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_threshold_is_the_score_at_the_rates_index),
        cmocka_unit_test(ties_never_push_the_rate_over),
        cmocka_unit_test(too_few_texts_are_told_how_many_it_takes),
        cmocka_unit_test(best_thresholds_match_trying_every_score),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
