/* A victim whose int8 answers are off by nearly all the doubt that screening always allows. */
#include "tests/support/testing.h"

#include <time.h>
#include <xxhash.h>

#include "attacks/recipes.h"
#include "attacks/screening.h"
#include "base/numbers.h"
#include "base/random.h"

enum { ROWS = 60, WORDS = 9 };

static const char *const nouns[] = {"plot", "actor", "scene", "music", "story", "ending"};
static const char synonyms[] = "plot\tplan\tscheme\tdesign\nactor\tplayer\tstar\tlead\textra\n"
                               "scene\tview\tshot\tact\nmusic\tscore\tsong\ttune\tsound\n"
                               "story\ttale\tyarn\nending\tclose\tfinish\tend\n";

static float signed_unit(str text, uint64_t seed)
{
    return (float)(2 * rng_uniform(&(rng){XXH3_64bits_withSeed(text.data, text.size, seed)}) - 1);
}

typedef struct {
    float most_error;
    size_t asked[PRECISION_COUNT];
} noisy;

/* Each word adds its own amount at its place. */
static bool classify(void *model, precision p, const str *inputs, size_t count, float *logits,
                     error *)
{
    noisy *m = model;
    m->asked[p] += count;
    for (size_t i = 0; i < count; i++) {
        float margin = 0.6f + (p == PRECISION_INT8 ? m->most_error * signed_unit(inputs[i], 0) : 0);
        for (size_t at = 0, place = 1; at < inputs[i].size; place++) {
            const span word = next_attackable_word(inputs[i], &at);
            margin += 0.3f * signed_unit(str_slice(inputs[i], word.start, word.end), place);
        }
        logits[2 * i] = margin;
        logits[2 * i + 1] = 0;
    }
    return true;
}

static void keep_open(void *)
{
}

static victim *open_noisy(noisy *m)
{
    static const char *const names[] = {"a", "b"};
    const classifier c = {m,
                          "noisy",
                          2,
                          names,
                          .offers = OFFERS_LOGITS | OFFERS_PRECISIONS,
                          .classify = classify,
                          .close = keep_open};
    error err;
    victim *v;
    assert_ok(victim_open(&c, nullptr, &v, &err));
    return v;
}

/* Returns how many texts were asked about in fp32. */
static size_t run(const text_attack *attack, const attack_row *rows, attack_report *reports)
{
    noisy m = {.most_error = 0.045f};
    victim *v = open_noisy(&m);
    error err;
    assert_ok(text_attack_run(attack, v, rows, ROWS, 1, (attack_progress){}, reports, &err));
    victim_close(v);
    return m.asked[PRECISION_FP32];
}

/* It frees `others`. */
static size_t count_different(const attack_report *exact, attack_report *others)
{
    size_t different = 0;
    for (size_t i = 0; i < ROWS; i++) {
        different +=
            exact[i].status != others[i].status || exact[i].queries != others[i].queries ||
            !str_equal(buffer_str(&exact[i].text.current), buffer_str(&others[i].text.current));
        attacked_free(&others[i].text);
    }
    return different;
}

static void compare(text_attack attack, const attack_row *rows)
{
    attack_report exact[ROWS], others[ROWS];
    const size_t all = run(&attack, rows, exact);
    attack.screens = true;
    assert_true(run(&attack, rows, others) < 0.7 * (double)all);
    assert_int_equal(count_different(exact, others), 0);

    attack.screens = false;
    attack.probes = PRECISION_INT8;
    run(&attack, rows, others);
    assert_true(count_different(exact, others) > 0);
    for (size_t i = 0; i < ROWS; i++)
        attacked_free(&exact[i].text);
}

static void screening_gives_the_results_of_fp32_where_int8_alone_does_not(void **)
{
    error err;
    rng random = {1};
    buffer texts[ROWS] = {};
    attack_row rows[ROWS];
    for (size_t i = 0; i < ROWS; i++) {
        for (size_t word = 0; word < WORDS; word++)
            assert_ok(buffer_format(&texts[i], &err, word ? " %s" : "%s",
                                    nouns[rng_below(&random, COUNT_OF(nouns))]));
        rows[i] = (attack_row){buffer_str(&texts[i]), .number = i};
    }
    const char *const names[] = {"pwws", "deepwordbug", "pruthi"};
    const attack_goal goals[] = {{}, {.targeted = true, .target = 1}, {.min_confidence = 0.6f}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        text_attack attack = {.recipe = recipe_named(names[i], &err)};
        const char *file = i == 0 ? scratch_file("synonyms.tsv", str_of(synonyms)) : nullptr;
        assert_ok(text_attack_open(&attack, file, nullptr, &err));
        for (size_t goal = 0; goal < COUNT_OF(goals); goal++) {
            attack.goal = goals[goal];
            compare(attack, rows);
        }
        text_attack_close(&attack);
    }
    for (size_t i = 0; i < ROWS; i++)
        array_free(&texts[i]);
}

static void a_victim_is_screened_only_if_its_errors_are_small(void **)
{
    const float errors[] = {0.02f, 0.2f};
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        error err;
        victim *v = open_noisy(&(noisy){.most_error = errors[i]});
        bool suits;
        assert_ok(screening_suits(v, &suits, &err));
        assert_int_equal(suits, i == 0);
        victim_close(v);
    }
}

/* Its int8 always says that the victim is fooled, and takes all the time that there is. */
static bool mislead(void *model, precision p, const str *, size_t count, float *logits, error *)
{
    const bool candidates = p == PRECISION_INT8 && ++*(size_t *)model > 1;
    if (candidates)
        nanosleep(&(struct timespec){.tv_nsec = 600'000'000}, nullptr);
    for (size_t i = 0; i < count; i++) {
        logits[2 * i] = candidates ? -5 : 5;
        logits[2 * i + 1] = 0;
    }
    return true;
}

static bool never_asked(void *, const edit *, float *, bool *, error *)
{
    fail_test("the guard saw a candidate that only int8 had judged");
}

static void a_candidate_that_time_leaves_unconfirmed_is_no_success(void **)
{
    error err;
    size_t int8_calls = 0;
    const classifier c = {&int8_calls,
                          "slow",
                          2,
                          (const char *[]){"a", "b"},
                          .offers = OFFERS_LOGITS | OFFERS_PRECISIONS,
                          .classify = mislead,
                          .close = keep_open};
    text_attack attack = {recipe_named("deepwordbug", &err), .goal.guard.inspect = never_asked,
                          .screens = true, .time_budget = 0.5};
    victim *v;
    attack_report report;
    assert_ok(victim_open(&c, nullptr, &v, &err) &&
              text_attack_open(&attack, nullptr, nullptr, &err) &&
              text_attack_run(&attack, v, &(attack_row){.text = str_of("plot")}, 1, 1,
                              (attack_progress){}, &report, &err));
    assert_int_equal(report.status, ROW_OUT_OF_TIME);
    assert_int_equal(report.text.changes.count, 0);
    attacked_free(&report.text);
    text_attack_close(&attack);
    victim_close(v);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(screening_gives_the_results_of_fp32_where_int8_alone_does_not),
        cmocka_unit_test(a_victim_is_screened_only_if_its_errors_are_small),
        cmocka_unit_test(a_candidate_that_time_leaves_unconfirmed_is_no_success),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
