#include <float.h>
#include <math.h>

#include "base/numbers.h"
#include "base/random.h"
#include "base/utf8.h"
#include "io/json.h"
#include "io/json_write.h"
#include "tests/support/testing.h"

static void what_a_terminal_acts_on_is_escaped(void **)
{
    error err;
    buffer out = {};
    static const char text[] = "é \"\\\n\0\x1B[2J\x7F\xC2\x9B\xE2\x80\xAE\xE2\x80\xAC\xFF.";
    assert_ok(json_write_string(&out, (str){text, sizeof text - 1}, &err));
    assert_string_equal(out.items,
                        "\"é \\\"\\\\\\n\\u0000\\u001b[2J\\u007f\\u009b\\u202e\\u202c\\ufffd.\"");
    array_free(&out);
}

static void every_character_reads_back(void **)
{
    error err;
    buffer text = {}, out = {};
    arena memory = {};
    for (int32_t c = 0; c <= 0x10FFFF; c = c == 0xD7FF ? 0xE000 : c + 1)
        assert_ok(utf8_append(&text, c, &err));
    assert_ok(json_write_string(&out, buffer_str(&text), &err));
    const json *value = json_parse(&memory, buffer_str(&out), &err);
    assert_ok(value);
    assert_true(str_equal(value->text, buffer_str(&text)));
    array_free(&text);
    array_free(&out);
    arena_free(&memory);
}

static void numbers_are_short_or_null(void **)
{
    error err;
    buffer out = {};
    static const double values[] = {0.1, 100, 0.1 + 0.2, -DBL_MAX, NAN, -INFINITY};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        assert_ok(json_write_double(&out, values[i], &err) &&
                  buffer_append(&out, str_of(" "), &err));
    assert_ok(json_write_float(&out, 0.1F, &err));
    assert_string_equal(out.items,
                        "0.1 100 0.30000000000000004 -1.7976931348623157e+308 null null 0.1");
    array_free(&out);
}

static void numbers_read_back_exactly(void **)
{
    error err;
    buffer out = {};
    rng r = {1};
    for (int i = 0; i < 5000; i++) {
        const double wide = ldexp(rng_normal(&r), (int)rng_below(&r, 2080) - 1070);
        const float narrow = (float)ldexp(rng_normal(&r), (int)rng_below(&r, 260) - 140);
        out.count = 0;
        assert_ok(json_write_double(&out, wide, &err));
        assert_true(strtod(out.items, nullptr) == wide);
        out.count = 0;
        assert_ok(json_write_float(&out, narrow, &err));
        assert_true(strtof(out.items, nullptr) == narrow);
    }
    array_free(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_a_terminal_acts_on_is_escaped),
        cmocka_unit_test(every_character_reads_back),
        cmocka_unit_test(numbers_are_short_or_null),
        cmocka_unit_test(numbers_read_back_exactly),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
