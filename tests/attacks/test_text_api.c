/* Attacks on texts through the public API, on victims whose answers can be worked out by hand. */
#include <math.h>
#include <stdlib.h>

#include "api/status.h"
#include "base/numbers.h"
#include "base/random.h"
#include "base/utf8.h"
#include "tests/support/fixed_models.h"
#include "tests/support/testing.h"
#include "text/edit_distance.h"

typedef struct {
    buckler_callback inner;
    size_t asked;
    buckler_victim *victim;
    buckler_attacker *attacker;
    buckler_attack_result result;
} fixture;

static bool count_and_answer(void *context, const buckler_text *texts, size_t count, float *logits)
{
    fixture *f = context;
    f->asked += count;
    return f->inner.logits(f->inner.context, texts, count, logits);
}

static int set_up(void **state)
{
    fixture *f = *state = calloc(1, sizeof *f);
    if (!f)
        return 1;
    buckler_callback counting = f->inner = keyword_callback(true);
    counting.logits = count_and_answer;
    counting.context = f;
    return (int)buckler_victim_wrap(&counting, &f->victim, nullptr);
}

static int tear_down(void **state)
{
    fixture *f = *state;
    buckler_attack_results_release(&f->result, 1);
    buckler_attacker_close(f->attacker);
    buckler_victim_close(f->victim);
    free(f);
    return 0;
}

static void choose(fixture *f, buckler_attack_options options)
{
    buckler_error err;
    buckler_attacker_close(f->attacker);
    assert_done(buckler_attacker_open(f->victim, &options, &f->attacker, &err));
}

/* PWWS with those synonyms, and no stop word of the texts here. */
static buckler_attack_options pwws_with(const char *synonyms)
{
    return (buckler_attack_options){
        .recipe = "pwws",
        .synonyms = scratch_file("synonyms.tsv", str_of(synonyms)),
        .stop_words = scratch_file("stop.txt", str_of("the\n")),
    };
}

static const buckler_attack_result *attack(fixture *f, const char *text, int label)
{
    buckler_error err;
    const buckler_attack_rows rows = {&(buckler_text){text, strlen(text)}, &label, .count = 1};
    buckler_attack_results_release(&f->result, 1);
    assert_done(buckler_attack(f->attacker, &rows, &f->result, &err));
    return &f->result;
}

static void an_edit_lands_on_its_own_word(void **state)
{
    choose(*state, pwws_with("is\tbad\n"));
    const buckler_attack_result *r = attack(*state, "This is  'his' isle; it isn't.", 0);
    assert_str_is(str_of_text(r->perturbed), "This bad  'his' isle; it isn't.");
    assert_int_equal(r->status, BUCKLER_ATTACK_SUCCESSFUL);
    assert_int_equal(r->edit_count, 1);
    assert_int_equal(r->edits->start, 5);
    assert_int_equal(r->edits->end, 7);
    assert_str_is(str_of_text(r->edits->replacement), "bad");
    assert_int_equal(r->words, 6);
    assert_int_equal(r->changed_words, 1);
}

static bool seeks_isle(void *, const buckler_text *texts, size_t count, float *logits)
{
    for (size_t i = 0; i < count; i++, logits += 3) {
        logits[0] = logits[2] = 0;
        logits[1] = memmem(texts[i].data, texts[i].size, "sle;", 4) ? 1 : -1;
        logits[1] -= memmem(texts[i].data, texts[i].size, "іsle", strlen("іsle")) ? 9 : 0;
    }
    return true;
}

static void a_homoglyph_changes_one_character(void **state)
{
    fixture *f = *state;
    f->inner.logits = seeks_isle;
    choose(f, (buckler_attack_options){.recipe = "invisible"});
    const buckler_attack_result *r = attack(f, "This is  'his' isle; it isn't.", 1);
    assert_str_is(str_of_text(r->perturbed), "This is  'his' іsle; it isn't.");
    assert_int_equal(r->edits->start, 15);
    assert_int_equal(attack(f, "This is  'his' іsle; it isn't.", 1)->words, 6);
}

static const char twelve_words[] = "one two three four five six seven eight nine ten eleven twelve";

static void the_budget_can_run_out_while_words_are_ranked(void **state)
{
    fixture *f = *state;
    buckler_attack_options options = pwws_with("one\tbad\n");
    options.query_budget = 5;
    choose(f, options);
    const buckler_attack_result *r = attack(f, twelve_words, 0);
    assert_int_equal(r->status, BUCKLER_ATTACK_OUT_OF_QUERIES);
    assert_int_equal(r->queries, 5);
    assert_in_range(f->asked, 1, 5);
    assert_str_is(str_of_text(r->perturbed), twelve_words);
}

/* The original, twelve words hidden, and the one candidate twice. */
static void the_cache_does_not_change_the_count(void **state)
{
    fixture *f = *state;
    buckler_attack_options options = pwws_with("one\tbad\n");
    options.query_budget = 15;
    choose(f, options);
    assert_int_equal(attack(f, twelve_words, 0)->queries, 15);
    assert_int_equal(f->result.status, BUCKLER_ATTACK_SUCCESSFUL);
    const size_t asked_when_cold = f->asked;
    assert_int_equal(attack(f, twelve_words, 0)->queries, 15);
    assert_int_equal(f->asked, asked_when_cold);
}

static void a_time_budget_ends_the_row(void **state)
{
    choose(*state, (buckler_attack_options){.recipe = "pruthi", .time_budget = 1e-9});
    assert_int_equal(attack(*state, twelve_words, 0)->status, BUCKLER_ATTACK_OUT_OF_TIME);
}

static void a_target_passes_over_other_wrong_labels(void **state)
{
    fixture *f = *state;
    buckler_attack_options options = pwws_with("fine\tawful\tbad\n");
    options.has_target = true;
    for (options.target = 1; options.target <= 2; options.target++) {
        choose(f, options);
        assert_int_equal(attack(f, "fine", 0)->perturbed_label, options.target);
        assert_int_equal(f->result.status, BUCKLER_ATTACK_SUCCESSFUL);
    }
    assert_int_equal(attack(f, "awful", 0)->status, BUCKLER_ATTACK_SKIPPED);
}

/* The victim's confidence is e^2 / (e^2 + 2) = 0.787. */
static void a_wrong_label_must_be_confident_enough(void **state)
{
    buckler_attack_options options = pwws_with("fine\tbad\n");
    options.min_confidence = 0.78;
    choose(*state, options);
    assert_int_equal(attack(*state, "fine", 0)->status, BUCKLER_ATTACK_SUCCESSFUL);
    options.min_confidence = 0.79;
    choose(*state, options);
    assert_int_equal(attack(*state, "fine", 0)->status, BUCKLER_ATTACK_FAILED);
}

/* One "bad" is undone by the fills of its gap, and the detector sees that. Two cover each other. */
static void an_adaptive_attack_goes_on_until_the_guard_passes(void **state)
{
    fixture *f = *state;
    buckler_error err;
    buckler_mlm *mlm;
    buckler_attack_options options = pwws_with("good\tbad\n");
    assert_done(buckler_mlm_open(fixed_mlm_folder(), nullptr, &mlm, &err));
    assert_done(buckler_detector_open(
        f->victim, mlm,
        &(buckler_detector_options){"mlmd", .has_threshold = true, .threshold = 0.9},
        &options.guard, &err));
    choose(f, options);

    const buckler_attack_result *r = attack(f, "good good good", 0);
    assert_int_equal(r->status, BUCKLER_ATTACK_SUCCESSFUL);
    assert_str_is(str_of_text(r->perturbed), "bad bad good");
    assert_int_equal(r->guard_queries, 2);
    assert_true(r->guard_score == 1);

    r = attack(f, "good film", 0);
    assert_int_equal(r->status, BUCKLER_ATTACK_FAILED);
    assert_int_equal(r->perturbed_label, 1);
    assert_true(r->guard_score < 0.9);
    buckler_detector_close(options.guard);
    buckler_mlm_close(mlm);
}

static bool refuse(void *, const char *, uint64_t, uint64_t)
{
    return false;
}

static void wrong_calls_are_refused(void **state)
{
    fixture *f = *state;
    buckler_error err;
    const struct {
        buckler_attack_options options;
        const char *words;
    } wrong[] = {
        {{.recipe = nullptr}, "expected one of pwws"},
        {{.recipe = "textfooler"}, "needs a sentence encoder"},
        {{.recipe = "pruthi", .synonyms = "any"}, "no synonyms"},
        {{.recipe = "pruthi", .has_target = true, .target = 3}, "for target"},
        {{.recipe = "pruthi", .min_confidence = 1}, "for min_confidence"},
        {{.recipe = "pruthi", .time_budget = NAN}, "for time_budget"},
    };
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_status(buckler_attacker_open(f->victim, &wrong[i].options, &f->attacker, &err),
                      BUCKLER_ERROR_USAGE, wrong[i].words);

    choose(f, (buckler_attack_options){.recipe = "Pruthi2019"});
    buckler_attack_rows rows = {&TEXT("fine"), &(int){3}, .count = 1};
    assert_status(buckler_attack(f->attacker, &rows, &f->result, &err), BUCKLER_ERROR_INPUT,
                  "found the label 3");
    rows.labels = nullptr;
    rows.progress.report = refuse;
    assert_status(buckler_attack(f->attacker, &rows, &f->result, &err), BUCKLER_ERROR_CANCELLED,
                  "cancelled");
}

enum { LONGEST = 9 };

static size_t textbook_distance(const int32_t *a, size_t n, const int32_t *b, size_t m)
{
    size_t d[LONGEST + 1][LONGEST + 1];
    for (size_t i = 0; i <= n; i++)
        for (size_t j = 0; j <= m; j++)
            d[i][j] = i == 0 || j == 0 ? i + j
                                       : min_size(min_size(d[i - 1][j], d[i][j - 1]) + 1,
                                                  d[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
    return d[n][m];
}

static void edit_distance_is_the_textbook_one(void **)
{
    error err;
    rng random = {1};
    arena scratch = {};
    for (int trial = 0; trial < 5000; trial++) {
        int32_t characters[2][LONGEST];
        size_t sizes[2];
        buffer texts[2] = {};
        for (size_t t = 0; t < 2; t++) {
            sizes[t] = rng_below(&random, LONGEST + 1);
            for (size_t i = 0; i < sizes[t]; i++)
                assert_ok(utf8_append(
                    &texts[t], characters[t][i] = (int32_t)U"aéè"[rng_below(&random, 3)], &err));
        }
        const size_t limit = rng_below(&random, LONGEST);
        bool within;
        assert_ok(within_edit_distance(buffer_str(&texts[0]), buffer_str(&texts[1]), limit,
                                       &scratch, &within, &err));
        assert_int_equal(
            within, textbook_distance(characters[0], sizes[0], characters[1], sizes[1]) <= limit);
        array_free(&texts[0]);
        array_free(&texts[1]);
    }
    arena_free(&scratch);
}

#define WITH_VICTIM(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_VICTIM(an_edit_lands_on_its_own_word),
        WITH_VICTIM(a_homoglyph_changes_one_character),
        WITH_VICTIM(the_budget_can_run_out_while_words_are_ranked),
        WITH_VICTIM(the_cache_does_not_change_the_count),
        WITH_VICTIM(a_time_budget_ends_the_row),
        WITH_VICTIM(a_target_passes_over_other_wrong_labels),
        WITH_VICTIM(a_wrong_label_must_be_confident_enough),
        WITH_VICTIM(an_adaptive_attack_goes_on_until_the_guard_passes),
        WITH_VICTIM(wrong_calls_are_refused),
        cmocka_unit_test(edit_distance_is_the_textbook_one),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
