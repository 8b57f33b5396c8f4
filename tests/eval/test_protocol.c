#include "base/numbers.h"
#include "base/random.h"
#include "eval/protocol.h"
#include "tests/support/testing.h"

#define assert_close(actual, expected) assert_true(fabs((actual) - (expected)) < 1e-12)

static evaluation evaluated(eval_sample sample, uint64_t seed)
{
    error err;
    evaluation result;
    assert_ok(evaluate(&sample, seed, &result, &err));
    return result;
}

static evaluation of_pairs(const scored_pair *pairs, size_t count, uint64_t seed)
{
    return evaluated((eval_sample){pairs, .pair_count = count}, seed);
}

/* Normal scores, `gap` apart, that share something with the other text of their pair. */
static void draw_pairs(rng *r, scored_pair *pairs, size_t count, double gap)
{
    for (size_t i = 0; i < count; i++) {
        const double shared = 0.6 * rng_normal(r);
        const double original = gap + shared + 0.8 * rng_normal(r);
        pairs[i] = (scored_pair){i, original, .perturbed = shared + 0.8 * rng_normal(r)};
    }
}

/* Five origins make five folds of one, whatever the seed. Without each in turn, the best
 * thresholds are 0.8, 1, 1, 0.8 and 0.8. */
static void a_case_worked_by_hand(void **)
{
    static const scored_pair pairs[] = {{1, 1.0, 0.2, true},
                                        {2, 0.8, 0.3, false},
                                        {3, 0.9, 0.6, true},
                                        {4, 0.5, 0.7, true},
                                        {5, 1.0, 0.9, true}};
    static const scored_text clean[] = {{1, 0.85}, {3, 0.85}, {77, 0.1}, {78, 1.0}};
    for (uint64_t seed = 0; seed < 10; seed++) {
        const evaluation e = evaluated((eval_sample){pairs, 5, clean, 4, 0}, seed);
        assert_int_equal(e.origins, 5);
        assert_close(e.auroc, (5 + 4 + 4.5 + 2 + 5) / 25);
        assert_close(e.in_sample.accuracy, 0.8);
        assert_close(e.in_sample.accuracy_threshold, 0.8);
        assert_close(e.in_sample.f1, 0.8);
        /* The fifth attack is missed, and the three middle originals are flagged. */
        assert_close(e.held_out.accuracy, 0.6);
        assert_close(e.held_out.f1, 8.0 / 12);
        assert_close(e.held_out.clean_fpr, 0.5);
        assert_close(e.held_out.repair_accuracy, 0.6);
        assert_close(evaluated((eval_sample){pairs, 5, clean, 4, 0.55}, seed).held_out.accuracy,
                     0.6);
        assert_close(evaluated((eval_sample){pairs, 5, clean, 4, 0.75}, seed).held_out.accuracy,
                     0.8);
    }
}

static void ranking_figures_match_counting(void **)
{
    rng r = {5};
    for (int trial = 0; trial < 30; trial++) {
        scored_pair pairs[250];
        const size_t count = 100 + rng_below(&r, 150);
        for (size_t i = 0; i < count; i++)
            pairs[i] =
                (scored_pair){i, 10 + (double)rng_below(&r, 60), (double)rng_below(&r, 30), false};
        double wins = 0, at_1 = 0, at_5 = 0;
        for (size_t i = 0; i < count; i++) {
            size_t alarms = 0; /* the price of catching this attack */
            for (size_t j = 0; j < count; j++) {
                const double gap = pairs[j].original - pairs[i].perturbed;
                wins += gap > 0 ? 1 : gap == 0 ? 0.5 : 0;
                alarms += gap <= 0;
            }
            at_1 += 100 * alarms <= count;
            at_5 += 20 * alarms <= count;
        }
        const evaluation e = of_pairs(pairs, count, 0);
        assert_close(e.auroc, wins / (double)(count * count));
        assert_close(e.tpr_at_1_fpr, at_1 / (double)count);
        assert_close(e.tpr_at_5_fpr, at_5 / (double)count);
    }
}

static void unsupported_figures_are_undefined(void **)
{
    const evaluation none = evaluated((eval_sample){.clean = &(scored_text){1, 1}, 1}, 0);
    const double figures[] = {
        none.auroc,
        none.auroc_interval.low,
        none.tpr_at_1_fpr,
        none.tpr_at_5_fpr,
        none.in_sample.accuracy,
        none.in_sample.accuracy_threshold,
        none.in_sample.f1,
        none.held_out.accuracy,
        none.held_out.f1,
        none.held_out.accuracy_interval.high,
        none.held_out.clean_fpr,
    };
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        assert_true(isnan(figures[i]));

    scored_pair pairs[30];
    draw_pairs(&(rng){1}, pairs, 30, 20);
    assert_true(isnan(of_pairs(pairs, 1, 0).auroc_interval.low));
    assert_true(isnan(of_pairs(pairs, EVAL_FOLDS - 1, 0).held_out.accuracy));
    const evaluation e = of_pairs(pairs, 30, 0);
    assert_true(isnan(e.tpr_at_1_fpr) && isnan(e.held_out.clean_fpr));
    assert_true(e.tpr_at_5_fpr == 1 && e.auroc == 1);
    /* Wilson's interval for 30 of 30. */
    assert_true(fabs(e.auroc_interval.low - 0.8865) < 1e-4 && e.auroc_interval.high == 1);
}

/* Were copies split between folds, each would be tested at a threshold tuned on its twin. */
static void copies_of_a_pair_add_nothing(void **)
{
    enum { ORIGINS = 40, COPIES = 4 };
    scored_pair pairs[ORIGINS * COPIES];
    draw_pairs(&(rng){2}, pairs, ORIGINS, 1);
    for (size_t i = ORIGINS; i < COUNT_OF(pairs); i++)
        pairs[i] = pairs[i % ORIGINS];
    const evaluation once = of_pairs(pairs, ORIGINS, 9), many = of_pairs(pairs, COUNT_OF(pairs), 9);
    assert_int_equal(many.origins, ORIGINS);
    assert_close(many.held_out.accuracy, once.held_out.accuracy);
    assert_close(many.held_out.accuracy_interval.low, once.held_out.accuracy_interval.low);
    assert_close(many.auroc_interval.low, once.auroc_interval.low);
    assert_true(isnan(many.tpr_at_1_fpr));
    assert_true(origin_of(str_of("a film ")) == origin_of(str_of("a film")));
    assert_true(origin_of(str_of("a film")) != origin_of(str_of("a firm")));
}

static void the_seed_matters_and_the_order_does_not(void **)
{
    scored_pair pairs[200], reversed[200];
    draw_pairs(&(rng){4}, pairs, 200, 1);
    for (size_t i = 0; i < 200; i++)
        pairs[i].origin /= 3, reversed[199 - i] = pairs[i];
    const evaluation forward = of_pairs(pairs, 200, 0), backward = of_pairs(reversed, 200, 0);
    assert_memory_equal(&forward, &backward, sizeof forward);
    bool differs = false;
    for (uint64_t seed = 1; seed < 10; seed++)
        differs |= of_pairs(pairs, 200, seed).held_out.accuracy != forward.held_out.accuracy;
    assert_true(differs);
}

static bool covers(interval range, double value)
{
    return range.low <= value && value <= range.high;
}

/* Also, only the in-sample protocol claims more than any threshold can truly reach. */
static void intervals_cover_the_truth(void **)
{
    enum { TRIALS = 400, PAIRS = 100 };
    rng r = {6};
    for (int gap = 0; gap <= 3; gap++) {
        const double true_auroc = erfc(-gap / 2.0) / 2, best_accuracy = erfc(-gap / sqrt(8)) / 2;
        int auroc_hits = 0, accuracy_hits = 0;
        double in_sample = 0, held_out = 0;
        for (int trial = 0; trial < TRIALS; trial++) {
            scored_pair pairs[PAIRS];
            draw_pairs(&r, pairs, PAIRS, gap);
            const evaluation e = of_pairs(pairs, PAIRS, (uint64_t)trial);
            auroc_hits += covers(e.auroc_interval, true_auroc);
            accuracy_hits += covers(e.held_out.accuracy_interval, best_accuracy);
            in_sample += e.in_sample.accuracy / TRIALS;
            held_out += e.held_out.accuracy / TRIALS;
        }
        assert_in_range(auroc_hits, 0.93 * TRIALS, 0.995 * TRIALS);
        /* A threshold learnt from 80 pairs falls short of the best, so it gets more room. */
        assert_in_range(accuracy_hits, 0.88 * TRIALS, 0.995 * TRIALS);
        assert_true(in_sample > best_accuracy && held_out < best_accuracy + 0.005);
    }
}

/* The second detector sees the first's scores through noise, and each original comes twice. */
static void intervals_of_a_lead_cover_the_truth(void **)
{
    enum { TRIALS = 400, ORIGINS = 80, PAIRS = 2 * ORIGINS };
    const double gap = 1.5, noise = 0.5;
    const double truth = (erfc(-gap / 2) - erfc(-gap / 2 / hypot(1, noise))) / 2;
    rng r = {8};
    int hits = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        scored_pair sharp[PAIRS], blurred[PAIRS];
        draw_pairs(&r, sharp, ORIGINS, gap);
        for (size_t i = 0; i < ORIGINS; i++) {
            blurred[i] = sharp[ORIGINS + i] = sharp[i];
            blurred[i].original += noise * rng_normal(&r);
            blurred[i].perturbed += noise * rng_normal(&r);
            blurred[ORIGINS + i] = blurred[i];
        }
        error err;
        lead l;
        assert_ok(evaluate_lead(&(eval_sample){sharp, .pair_count = PAIRS},
                                &(eval_sample){blurred, .pair_count = PAIRS}, 0, &l, &err));
        hits += covers(difference_interval(l.auroc), truth);
    }
    assert_in_range(hits, 0.91 * TRIALS, 0.985 * TRIALS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_case_worked_by_hand),
        cmocka_unit_test(ranking_figures_match_counting),
        cmocka_unit_test(unsupported_figures_are_undefined),
        cmocka_unit_test(copies_of_a_pair_add_nothing),
        cmocka_unit_test(the_seed_matters_and_the_order_does_not),
        cmocka_unit_test(intervals_cover_the_truth),
        cmocka_unit_test(intervals_of_a_lead_cover_the_truth),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
