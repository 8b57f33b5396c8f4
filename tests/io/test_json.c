#include "tests/support/testing.h"

#include <math.h>

#include "base/array.h"
#include "base/numbers.h"
#include "base/random.h"
#include "io/json.h"

static const char SAMPLE[] =
    " {\"name\": \"a\\\"\\n\\u00e9\\ud83d\\ude00\\ud800\\u0000\", \"n\": -1.5e2,"
    "\"list\": [1, true, null, {}, []], \"big\": 1e30, \"nan\": NaN} ";

static void reads_every_kind_of_value(void **state)
{
    (void)state;
    error err;
    arena memory = {0};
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

static void refuses_broken_grammar(void **state)
{
    (void)state;
    const char *broken[] = {"",           "{",       "[1 2]",  "[1,]",    "{\"a\" 1}",
                            "{1: 2}",     "{\"a\"}", "[tru]",  "\"\\x\"", "1 2",
                            "{\"a\":1}}", "[1:2]",   "\"open", "[,1]"};
    error err;
    arena memory = {0};
    for (size_t i = 0; i < COUNT_OF(broken); i++)
        assert_fails(json_parse(&memory, str_of(broken[i]), &err), ERROR_FORMAT, "JSON");

    char deep[4096];
    memset(deep, '[', sizeof deep);
    assert_fails(json_parse(&memory, (str){deep, sizeof deep}, &err), ERROR_FORMAT, "deeper");
    arena_free(&memory);
}

static void damage_gives_a_tree_or_an_error(void **state)
{
    (void)state;
    rng r = {2};
    arena memory = {0};
    for (int round = 0; round < 20000; round++, arena_reset(&memory)) {
        error err = {0};
        const size_t size = sizeof SAMPLE - 1 - rng_below(&r, 4);
        char *text = memcpy(arena_alloc(&memory, size, 1, &err), SAMPLE, size);
        for (int i = 0; i < 3; i++)
            text[rng_below(&r, size)] = "\"\\u{}[]:, 0"[rng_below(&r, 12)];
        const json *root = json_parse(&memory, (str){text, size}, &err);
        assert_int_equal(err.kind, root ? ERROR_NONE : ERROR_FORMAT);
    }
    arena_free(&memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_every_kind_of_value),
        cmocka_unit_test(refuses_broken_grammar),
        cmocka_unit_test(damage_gives_a_tree_or_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
