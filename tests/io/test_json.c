#include "tests/support/testing.h"

#include <math.h>

#include "base/array.h"
#include "base/numbers.h"
#include "base/random.h"
#include "io/json.h"

static const char SAMPLE[] =
    " {\"name\": \"a\\\"\\n\\u00e9\\ud83d\\ude00\\ud800\\u0000\", \"n\": -1.5e2,"
    "\"list\": [1, true, null, {}, []], \"big\": 1e30, \"nan\": NaN} ";

static void reads_every_kind_of_value(void **)
{
    error err;
    arena memory = {};
    const json *root = json_parse(&memory, str_of(SAMPLE), &err);
    assert_ok(root);

    const char name[] = "a\"\n\xC3\xA9\xF0\x9F\x98\x80\xEF\xBF\xBD";
    assert_true(str_equal(json_get(root, "name")->text, (str){name, sizeof name}));
    assert_int_equal(json_integer(json_get(root, "n"), 0), -150);
    assert_int_equal(json_integer(json_get(root, "big"), 512), 512);
    assert_true(isnan(json_number(json_get(root, "nan"), 0)));
    assert_true(json_bool(json_at(json_get(root, "list"), 1), false));
    assert_string_equal(json_string(json_get(json_get(root, "no"), "way"), "none"), "none");

    const json_type types[] = {JSON_NUMBER, JSON_BOOL, JSON_NULL, JSON_OBJECT, JSON_ARRAY};
    size_t seen = 0;
    JSON_EACH (item, json_get(root, "list"))
        assert_int_equal(item->type, types[seen++]);
    assert_int_equal(seen, COUNT_OF(types));
    arena_free(&memory);
}

static void refuses_broken_grammar(void **)
{
    const char *broken[] = {"",           "{",       "[1 2]",  "[1,]",    "{\"a\" 1}",
                            "{1: 2}",     "{\"a\"}", "[tru]",  "\"\\x\"", "1 2",
                            "{\"a\":1}}", "[1:2]",   "\"open", "[,1]"};
    error err;
    arena memory = {};
    for (size_t i = 0; i < COUNT_OF(broken); i++)
        assert_fails(json_parse(&memory, str_of(broken[i]), &err), ERROR_FORMAT, "JSON");

    char deep[4096];
    memset(deep, '[', sizeof deep);
    assert_fails(json_parse(&memory, (str){deep, sizeof deep}, &err), ERROR_FORMAT, "deeper");
    arena_free(&memory);
}

static void damage_gives_a_tree_or_an_error(void **)
{
    rng r = {2};
    arena memory = {};
    for (int round = 0; round < 20000; round++, arena_reset(&memory)) {
        error err = {};
        const size_t size = sizeof SAMPLE - 1 - rng_below(&r, 4);
        char *text = memcpy(arena_alloc(&memory, size, 1, &err), SAMPLE, size);
        for (int i = 0; i < 3; i++)
            text[rng_below(&r, size)] = "\"\\u{}[]:, 0"[rng_below(&r, 12)];
        const json *root = json_parse(&memory, (str){text, size}, &err);
        assert_int_equal(err.kind, root ? ERROR_NONE : ERROR_FORMAT);
    }
    arena_free(&memory);
}

/* `parts` are three, of which the second comes so many times. */
static void assert_run_refused(const char *const *parts, size_t times, const char *words)
{
    error err;
    arena memory = {};
    buffer text = {};
    assert_ok(buffer_append(&text, str_of(parts[0]), &err));
    while (times-- > 0)
        assert_ok(buffer_append(&text, str_of(parts[1]), &err));
    assert_ok(buffer_append(&text, str_of(parts[2]), &err));
    assert_fails(json_parse(&memory, buffer_str(&text), &err), ERROR_FORMAT, words);
    array_free(&text);
    arena_free(&memory);
}

/* Each of the first three, scaled up, takes jsmn quadratic time. */
static void what_would_take_long_is_refused_at_its_start(void **)
{
    assert_run_refused((const char *[]){"[", "a:", "a]:]:]"}, 10, "invalid JSON at byte 24");
    assert_run_refused((const char *[]){"[a:a:a]", ":a[]", ""}, 10, "invalid JSON at byte 9");
    assert_run_refused((const char *[]){"[,,,a\",", "[", "]"}, 100, "invalid JSON at byte 5");
    assert_run_refused((const char *[]){"[", "0,0,0,0,0,0,0,0,", "0]"}, JSON_MAX_VALUES / 8,
                       "more than the limit of 8388608 values");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_every_kind_of_value),
        cmocka_unit_test(refuses_broken_grammar),
        cmocka_unit_test(damage_gives_a_tree_or_an_error),
        cmocka_unit_test(what_would_take_long_is_refused_at_its_start),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
