/* Opening models, and filling masks. */
#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "tests/support/fixed_models.h"
#include "tests/support/testing.h"

static void assert_not_opened(const char *name, buckler_options options, buckler_status status,
                              const char *words)
{
    buckler_error err;
    buckler_victim *v = (buckler_victim *)&err;
    assert_status(buckler_victim_open(name, &options, &v, &err), status, words);
    assert_null(v);
}

static void each_reason_not_to_open_has_its_status(void **)
{
    setenv("HF_HUB_CACHE", scratch_path("hub"), 1);
    const char *folder = fixed_mlm_folder();
    const buckler_options none = {};
    assert_not_opened("owner/model", none, BUCKLER_ERROR_NOT_CACHED, "owner/model");
    assert_not_opened(folder, none, BUCKLER_ERROR_FORMAT, "no classification head");
    assert_not_opened(folder, (buckler_options){.isa = "mmx"}, BUCKLER_ERROR_USAGE, "\"mmx\"");
    assert_not_opened(folder, (buckler_options){.threads = -1}, BUCKLER_ERROR_USAGE, "threads");
    scratch_file("mlm/config.json", str_of("{\"model_type\": \"t5\"}"));
    assert_not_opened(folder, none, BUCKLER_ERROR_UNSUPPORTED, "\"t5\"");
}

static void of_equal_fills_the_lower_id_comes_first(void **)
{
    buckler_error err;
    buckler_mlm *mlm;
    assert_done(buckler_mlm_open(fixed_mlm_folder(), nullptr, &mlm, &err));
    static const char *const expected[] = {"good", "bad", "film", "awful", "[PAD]", "[UNK]"};
    for (size_t top = 1; top <= COUNT_OF(expected); top++) {
        buckler_fill fills[COUNT_OF(expected)];
        assert_done(buckler_fill_masks(mlm, &TEXT("a <mask> film"), 1, top, fills, &err));
        for (size_t i = 0; i < top; i++) {
            assert_string_equal(fills[i].token, expected[i]);
            assert_true(fabs(fills[i].probability - (i < 4 ? M_E : 1) / (4 * M_E + 5)) < 1e-6);
        }
    }
    buckler_mlm_close(mlm);
}

static void a_text_needs_one_mask_within_reach(void **)
{
    const struct {
        buckler_text text;
        size_t top;
        buckler_status status;
        const char *words;
    } cases[] = {
        {TEXT("a film"), 1, BUCKLER_ERROR_INPUT, "text 2: found 0 masks"},
        {TEXT("<mask> [MASK]"), 1, BUCKLER_ERROR_INPUT, "text 2: found 2 masks"},
        {TEXT("1 2 3 4 5 6 7 8 9 a b c d e <mask>"), 1, BUCKLER_ERROR_INPUT, "text 2: the mask"},
        {TEXT("<mask>"), 0, BUCKLER_ERROR_USAGE, "expected 1 to 9"},
        {TEXT("<mask>"), 10, BUCKLER_ERROR_USAGE, "expected 1 to 9"},
    };
    buckler_error err;
    buckler_mlm *mlm;
    assert_done(buckler_mlm_open(fixed_mlm_folder(), nullptr, &mlm, &err));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const buckler_text texts[] = {TEXT("1 2 3 4 5 6 7 8 9 a b c d [MASK]"), cases[i].text};
        buckler_fill fills[20];
        assert_status(buckler_fill_masks(mlm, texts, 2, cases[i].top, fills, &err), cases[i].status,
                      cases[i].words);
    }
    buckler_mlm_close(mlm);
}

/* OpenMP would end the process. */
static void tokenizing_refuses_too_many_threads(void **)
{
    buckler_error err;
    buckler_tokenizer *t;
    assert_done(buckler_tokenizer_open(fixed_mlm_folder(), &t, &err));
    const buckler_options crowd = {.threads = 1000000};
    assert_status(buckler_tokenize(t, &TEXT("film"), 1, &crowd, &(buckler_tokens){}, &err),
                  BUCKLER_ERROR_USAGE, "1000000 threads");
    buckler_tokenizer_close(t);
}

static void training_needs_the_names_of_its_classes(void **)
{
    buckler_error err;
    buckler_training job = buckler_training_defaults("charcnn", false);
    job.classes = 2;
    assert_status(buckler_train(&job, nullptr, &err), BUCKLER_ERROR_USAGE, "no class_names");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_reason_not_to_open_has_its_status),
        cmocka_unit_test(of_equal_fills_the_lower_id_comes_first),
        cmocka_unit_test(a_text_needs_one_mask_within_reach),
        cmocka_unit_test(tokenizing_refuses_too_many_threads),
        cmocka_unit_test(training_needs_the_names_of_its_classes),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
