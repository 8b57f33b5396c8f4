#include <math.h>

#include "base/array.h"
#include "base/numbers.h"
#include "calibrate/guard.h"
#include "io/file.h"
#include "tests/support/testing.h"

static const guard_file example = {
    .buckler_version = "0.1.0",
    .detector = "mlmd",
    .fills = 3,
    .mask_rate = 0.3,
    .seed = 7,
    .precision = "int8",
    .mlm_precision = "fp32",
    .victim = {"models/my \"naïve\" one", "00ff"},
    .mlm = {"FacebookAI/roberta-base", "a1b2"},
    .threshold = 55.0 / 57,
    .asked_fpr = 0.05,
    .measured_fpr = 43.0 / 872,
    .texts = 872,
};

static const char *save_example(void)
{
    error err;
    const char *path = scratch_path("guard.json");
    assert_ok(guard_save(&example, path, &err));
    return path;
}

static void assert_holds_example(const char *path)
{
    error err;
    guard_file loaded;
    assert_ok(guard_load(path, &loaded, &err));
    assert_memory_equal(&loaded, &example, sizeof loaded);
}

static void a_guard_reads_back_bit_for_bit(void **)
{
    assert_holds_example(save_example());
}

static void what_was_learned_reads_back_whole(void **)
{
    error err;
    const char *path = scratch_path("learned.json");
    guard_file saved = example, loaded;
    for (size_t size = 1; size < 300; size += 1 + size / 8) {
        while (saved.notes.count < size)
            assert_ok(array_push(&saved.notes, (char)(size * 37), &err));
        assert_ok(guard_save(&saved, path, &err) && guard_load(path, &loaded, &err));
        assert_true(str_equal(buffer_str(&loaded.notes), buffer_str(&saved.notes)));
        guard_free(&loaded);
    }
    guard_free(&saved);
}

static void a_failed_save_keeps_the_old_guard(void **)
{
    error err;
    const char *path = save_example();
    guard_file broken = example;
    broken.threshold = NAN;
    assert_fails(guard_save(&broken, path, &err), ERROR_FORMAT, "\"threshold\" is invalid");
    assert_holds_example(path);
    assert_fails(guard_save(&example, scratch_path("no/guard.json"), &err), ERROR_IO,
                 "no/guard.json");
}

static void damage_and_later_formats_are_refused(void **)
{
    static const struct {
        const char *from, *to;
        error_kind kind;
        const char *words;
    } edits[] = {
        {"guard\": 1", "guard\": 2", ERROR_UNSUPPORTED, "edited.json: the guard has format 2"},
        {"buckler_guard", "model_type", ERROR_FORMAT, "edited.json: not a guard file"},
        {"threshold", "limit", ERROR_FORMAT, "\"threshold\" is missing"},
        {"int8", "int4", ERROR_FORMAT,
         "\"precision\" is invalid, expected \"fp32\", \"bf16\" or \"int8\""},
        {"0.05", "5", ERROR_FORMAT, "\"asked_fpr\" is invalid, expected a number from 0 to 1"},
        {": 3", ": -3", ERROR_FORMAT, "\"fills\" is invalid"},
        {"mlmd", "ml\\u0000md", ERROR_FORMAT, "\"detector\" is invalid"},
        {"\"texts", "\"notes\": \"AAAA\\u0000!\", \"texts", ERROR_FORMAT, "\"notes\" is invalid"},
        {"mlmd", "32 bytes leave no room for a NUL", ERROR_FORMAT, "\"detector\" is invalid"},
    };
    error err;
    str text;
    guard_file loaded;
    assert_ok(file_map(save_example(), &text, &err));
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        const size_t size = strlen(edits[i].from);
        const char *found = memmem(text.data, text.size, edits[i].from, size);
        assert_non_null(found);
        const size_t at = (size_t)(found - text.data);
        buffer edited = {};
        assert_ok(buffer_format(&edited, &err, "%.*s%s%.*s", STR_ARGS(str_slice(text, 0, at)),
                                edits[i].to, STR_ARGS(str_slice(text, at + size, text.size))));
        assert_fails(guard_load(scratch_file("edited.json", buffer_str(&edited)), &loaded, &err),
                     edits[i].kind, edits[i].words);
        guard_free(&loaded);
        array_free(&edited);
    }
    for (size_t cut = 0; cut + 1 < text.size; cut += 7)
        assert_fails(guard_load(scratch_file("cut.json", str_slice(text, 0, cut)), &loaded, &err),
                     ERROR_FORMAT, "cut.json: ");
    file_unmap(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_guard_reads_back_bit_for_bit),
        cmocka_unit_test(what_was_learned_reads_back_whole),
        cmocka_unit_test(a_failed_save_keeps_the_old_guard),
        cmocka_unit_test(damage_and_later_formats_are_refused),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
