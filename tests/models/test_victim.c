#include <math.h>
#include <stdio.h>

#include "base/numbers.h"
#include "models/victim.h"
#include "tests/support/testing.h"

enum { OUTPUTS = 2, MOST_TOKENS = 8, MANY = 5000 };

/* Reads a number, and answers with it and with the precision that it ran in. */
typedef struct {
    size_t calls, inputs, largest_call, closes;
    bool fails;
} fake;

static bool classify(void *model, precision p, const str *inputs, size_t count, float *logits,
                     error *err)
{
    fake *f = model;
    f->calls++;
    f->inputs += count;
    f->largest_call = max_size(f->largest_call, count);
    for (size_t i = 0; i < count; i++) {
        char start[16];
        snprintf(start, sizeof start, "%.*s", (int)min_size(inputs[i].size, 15), inputs[i].data);
        logits[i * OUTPUTS] = strtof(start, nullptr);
        logits[i * OUTPUTS + 1] = (float)p;
    }
    return !f->fails || FAIL(err, ERROR_IO, "the model is down");
}

/* An id for each character but a space. */
static bool tokenize(const void *, str text, id_array *ids, bool *truncated, error *err)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] != ' ' && !array_push(ids, (unsigned char)text.data[i], err))
            return false;
    *truncated = ids->count > MOST_TOKENS;
    ids->count = min_size(ids->count, MOST_TOKENS);
    return true;
}

static bool fingerprint(void *, uint64_t *hash, error *)
{
    *hash = 7;
    return true;
}

static void count_close(void *model)
{
    ((fake *)model)->closes++;
}

static classifier classifier_of(fake *f)
{
    static const char *const names[] = {"toxic", "insult", "threat"};
    return (classifier){.model = f,
                        .name = "fake",
                        .outputs = OUTPUTS,
                        .output_names = names,
                        .offers = OFFERS_LOGITS | OFFERS_PRECISIONS,
                        .classify = classify,
                        .fingerprint = fingerprint,
                        .close = count_close};
}

static victim *open_victim(classifier c, const char *label)
{
    error err;
    victim *v;
    assert_ok(victim_open(&c, label, &v, &err));
    return v;
}

/* The precision that the answer was computed in. */
static precision ask(victim *v, precision p, const char *text)
{
    error err;
    float logits[OUTPUTS];
    const edit whole = unedited(str_of(text));
    assert_ok(victim_query(v, p, &whole, 1, logits, nullptr, &err));
    assert_true(logits[0] == strtof(text, nullptr));
    return (precision)logits[1];
}

static void assert_counts(const victim *v, uint64_t queries, uint64_t passes)
{
    assert_int_equal(victim_count(v).queries, queries);
    assert_int_equal(victim_count(v).passes, passes);
}

static void edits_that_give_one_text_take_one_pass(void **)
{
    error err;
    fake f = {};
    victim *v = open_victim(classifier_of(&f), nullptr);
    const str base = str_of("1223");
    const edit edits[] = {
        unedited(base),
        {base, 1, 2, str_of(""), nullptr},
        {base, 0, 1, str_of("1"), nullptr},
        {base, 2, 3, str_of(""), nullptr},
        {base, 0, 4, str_of(""), nullptr},
        {base, 4, 4, str_of("45"), nullptr},
    };
    const float expected[] = {1223, 123, 1223, 123, 0, 122345};
    float logits[COUNT_OF(edits)][OUTPUTS];
    assert_ok(victim_query(v, PRECISION_FP32, edits, COUNT_OF(edits), *logits, nullptr, &err));
    for (size_t i = 0; i < COUNT_OF(edits); i++)
        assert_true(logits[i][0] == expected[i]);
    assert_int_equal(f.inputs, 4);
    assert_counts(v, 6, 4);
    victim_close(v);
    assert_int_equal(f.closes, 1);
}

static void texts_with_the_same_ids_take_one_pass_and_keep_their_own_truncation(void **)
{
    error err;
    fake f = {};
    classifier c = classifier_of(&f);
    c.tokenize = tokenize;
    victim *v = open_victim(c, nullptr);
    const edit edits[] = {unedited(str_of("12345678")), unedited(str_of("123456789")),
                          unedited(str_of("1234 5678")), unedited(str_of("2"))};
    for (size_t round = 1; round <= 2; round++) {
        float logits[4][OUTPUTS];
        bool truncated[4] = {true, false, true, true};
        assert_ok(victim_query(v, PRECISION_FP32, edits, 3, *logits, truncated, &err));
        assert_memory_equal(truncated, ((bool[]){false, true, false, true}), sizeof truncated);
        assert_counts(v, 3 * round, 1);
    }
    float logits[OUTPUTS];
    assert_ok(victim_query(v, PRECISION_FP32, &edits[3], 1, logits, nullptr, &err));
    assert_true(logits[0] == 2);
    victim_close(v);
}

static void the_cache_saves_passes_and_changes_no_query_count(void **)
{
    fake cached = {}, fresh = {};
    victim *repeats = open_victim(classifier_of(&cached), nullptr);
    victim *varies = open_victim(classifier_of(&fresh), nullptr);
    static const char *const texts[] = {"1", "2", "3"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        ask(repeats, PRECISION_FP32, "5");
        ask(varies, PRECISION_FP32, texts[i]);
    }
    assert_counts(repeats, 3, 1);
    assert_counts(varies, 3, 3);
    assert_int_equal(cached.calls, 1);
    victim_close(repeats);
    victim_close(varies);
}

static void each_precision_has_its_own_answers(void **)
{
    fake f = {};
    victim *v = open_victim(classifier_of(&f), nullptr);
    for (int round = 0; round < 2; round++) {
        assert_int_equal(ask(v, PRECISION_INT8, "5"), PRECISION_INT8);
        assert_int_equal(ask(v, PRECISION_FP32, "5"), PRECISION_FP32);
    }
    assert_counts(v, 4, 2);
    victim_close(v);
}

static void a_model_without_int8_is_asked_once_for_both_precisions(void **)
{
    fake f = {};
    classifier c = classifier_of(&f);
    c.offers = OFFERS_LOGITS;
    victim *v = open_victim(c, nullptr);
    assert_int_equal(ask(v, PRECISION_INT8, "5"), PRECISION_FP32);
    assert_int_equal(ask(v, PRECISION_FP32, "5"), PRECISION_FP32);
    assert_counts(v, 2, 1);
    victim_close(v);
}

/* Asks about `count` texts: the numbers below `distinct` in turn, each followed by `tail`. */
static fake ask_numbers(size_t count, size_t distinct, str tail)
{
    static char numbers[MANY][24];
    static edit edits[MANY];
    static float logits[MANY][OUTPUTS];
    for (size_t i = 0; i < count; i++) {
        snprintf(numbers[i], sizeof numbers[i], "%zu", i % distinct);
        edits[i] = (edit){.base = tail, .replacement = str_of(numbers[i])};
        logits[i][0] = NAN;
    }
    error err;
    fake f = {};
    victim *v = open_victim(classifier_of(&f), nullptr);
    assert_ok(victim_query(v, PRECISION_FP32, edits, count, *logits, nullptr, &err));
    for (size_t i = 0; i < count; i++)
        assert_true(logits[i][0] == (float)(i % distinct));
    assert_counts(v, count, f.inputs);
    victim_close(v);
    return f;
}

static void a_large_query_goes_to_the_model_in_groups(void **)
{
    static const size_t counts[] = {0, 2047, 2048, 2049, MANY};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        const fake f = ask_numbers(counts[i], MANY, str_of(""));
        assert_int_equal(f.inputs, counts[i]);
        assert_int_equal(f.calls, divide_up(counts[i], 2048));
    }
    assert_int_equal(ask_numbers(MANY, 1, str_of("")).inputs, 1);
    /* Of those in the cache, a few share a slot and are asked again. */
    assert_in_range(ask_numbers(MANY, 2500, str_of("")).inputs, 2500, 2600);
}

static void long_texts_make_small_groups(void **)
{
    static const char megabyte[1 << 20];
    assert_int_equal(ask_numbers(40, 40, (str){megabyte, sizeof megabyte}).largest_call, 16);
}

static void a_failed_or_infinite_answer_is_an_error_and_is_not_kept(void **)
{
    error err;
    fake f = {.fails = true};
    victim *v = open_victim(classifier_of(&f), nullptr);
    const edit edits[] = {unedited(str_of("5")), unedited(str_of("nan")), unedited(str_of("inf"))};
    float logits[OUTPUTS];
    assert_fails(victim_query(v, PRECISION_FP32, edits, 1, logits, nullptr, &err), ERROR_IO,
                 "down");
    f.fails = false;
    ask(v, PRECISION_FP32, "5");
    assert_int_equal(f.calls, 2);
    for (size_t i = 0; i < 4; i++)
        assert_fails(victim_query(v, PRECISION_FP32, &edits[1 + i % 2], 1, logits, nullptr, &err),
                     ERROR_FORMAT, "fake: the model's logits are not finite");
    victim_close(v);
}

static void of_equal_logits_the_lower_class_wins(void **)
{
    fake f = {};
    classifier c = classifier_of(&f);
    c.outputs = 3;
    victim *v = open_victim(c, nullptr);
    assert_int_equal(victim_label(v, (float[]){1, 1, 1}), 0);
    assert_int_equal(victim_label(v, (float[]){-2, -1, -1}), 1);
    assert_int_equal(victim_label(v, (float[]){1, 1, nextafterf(1, 2)}), 2);
    victim_close(v);

    c.sigmoid = true;
    v = open_victim(c, "insult");
    assert_int_equal(victim_label(v, (float[]){9, 0, 9}), 0);
    assert_int_equal(victim_label(v, (float[]){9, 1e-30f, 9}), 1);
    victim_close(v);
}

static void extreme_logits_give_probabilities(void **)
{
    fake f = {};
    classifier c = classifier_of(&f);
    for (int sigmoid = 0; sigmoid < 2; sigmoid++) {
        c.sigmoid = sigmoid;
        victim *v = open_victim(c, nullptr);
        float probabilities[OUTPUTS];
        victim_probabilities(v, (float[]){-1e30f, 1e30f}, probabilities);
        assert_true(probabilities[0] >= 0 && probabilities[0] < 1e-20f && probabilities[1] == 1);
        victim_close(v);
    }
}

static void the_chosen_label_is_part_of_the_fingerprint(void **)
{
    error err;
    fake f = {};
    classifier c = classifier_of(&f);
    c.sigmoid = true;
    static const char *const labels[] = {"toxic", "0", "insult"};
    uint64_t hashes[COUNT_OF(labels)];
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        victim *v = open_victim(c, labels[i]);
        assert_ok(victim_fingerprint(v, &hashes[i], &err));
        victim_close(v);
    }
    assert_int_equal(hashes[0], hashes[1]);
    assert_int_not_equal(hashes[0], hashes[2]);
}

static void a_failed_open_closes_the_model(void **)
{
    error err;
    fake f = {};
    classifier c = classifier_of(&f);
    c.sigmoid = true;
    victim *v;
    assert_fails(victim_open(&c, "-1", &v, &err), ERROR_USAGE, "--label from toxic, insult");
    assert_null(v);
    assert_int_equal(f.closes, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(edits_that_give_one_text_take_one_pass),
        cmocka_unit_test(texts_with_the_same_ids_take_one_pass_and_keep_their_own_truncation),
        cmocka_unit_test(the_cache_saves_passes_and_changes_no_query_count),
        cmocka_unit_test(each_precision_has_its_own_answers),
        cmocka_unit_test(a_model_without_int8_is_asked_once_for_both_precisions),
        cmocka_unit_test(a_large_query_goes_to_the_model_in_groups),
        cmocka_unit_test(long_texts_make_small_groups),
        cmocka_unit_test(a_failed_or_infinite_answer_is_an_error_and_is_not_kept),
        cmocka_unit_test(of_equal_logits_the_lower_class_wins),
        cmocka_unit_test(extreme_logits_give_probabilities),
        cmocka_unit_test(the_chosen_label_is_part_of_the_fingerprint),
        cmocka_unit_test(a_failed_open_closes_the_model),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
