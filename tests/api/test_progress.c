/* What a watch counts, and whom it stops. tests/library cancels every kind of call. */
#include <omp.h>

#include "base/numbers.h"
#include "base/watch.h"
#include "tests/support/fixed_models.h"
#include "tests/support/testing.h"

static bool go_on(void *, const char *, uint64_t, uint64_t)
{
    return true;
}

static void each_input_counts_once_even_if_repeated_or_cached(void **)
{
    buckler_error err;
    error cause;
    const buckler_text texts[] = {TEXT("bad <mask>"), TEXT("good <mask>"), TEXT("bad <mask>")};
    const buckler_callback keywords = keyword_callback(true);
    buckler_victim *victim;
    buckler_mlm *mlm;
    buckler_prediction predictions[COUNT_OF(texts)];
    buckler_fill fills[COUNT_OF(texts)];
    assert_done(buckler_victim_wrap(&keywords, &victim, &err));
    assert_done(buckler_mlm_open(fixed_mlm_folder(), nullptr, &mlm, &err));

    watch w = {go_on, .what = "counting", .counts_inputs = true};
    assert_true(watch_begin(&w, &cause));
    for (size_t round = 1; round <= 2; round++) {
        assert_done(
            buckler_predict(victim, texts, COUNT_OF(texts), predictions, nullptr, nullptr, &err));
        assert_int_equal(w.done, round * COUNT_OF(texts));
    }
    assert_done(buckler_fill_masks(mlm, texts, COUNT_OF(texts), 1, fills, &err));
    assert_int_equal(w.done, 3 * COUNT_OF(texts));
    assert_true(watch_end(&w, true, &cause));
    assert_null(watch_here());
    buckler_mlm_close(mlm);
    buckler_victim_close(victim);
}

static bool cancel_the_second_time(void *reports, const char *, uint64_t, uint64_t)
{
    return ++*(int *)reports < 2;
}

static void leave_endless_work_to_the_others(void *stopped)
{
    error err;
    if (omp_get_thread_num() == 0)
        return;
    while (carry_on(&err))
        continue;
    ++*(atomic_int *)stopped;
}

static void a_caller_with_nothing_left_to_do_can_still_stop_its_team(void **)
{
    error err;
    int reports = 0;
    atomic_int stopped = 0;
    watch w = {cancel_the_second_time, &reports, .what = "waiting"};
    assert_ok(watch_begin(&w, &err));
    watch_team(2, leave_endless_work_to_the_others, &stopped);
    assert_fails(watch_end(&w, true, &err), ERROR_CANCELLED, "waiting was cancelled");
    assert_int_equal(stopped, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_input_counts_once_even_if_repeated_or_cached),
        cmocka_unit_test(a_caller_with_nothing_left_to_do_can_still_stop_its_team),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
