#include "base/numbers.h"
#include "base/random.h"
#include "models/table_encoding.h"
#include "tests/support/testing.h"

static arena memory;
static error err;

static const char *const names[] = {"proto", "size", "flag", "const\"ant"};
static const column_names columns = {names, COUNT_OF(names)}, one_column = {names, 1};

static table_encoding fitted(void)
{
    const str rows[] = {str_of("udp\t-2\tyes\t7"), str_of("TCP\t6\t\t7"), str_of("tcp \t8\t-\t7"),
                        str_of("Ärp\tNA\tyes\t7"), str_of("udp\tinf\tyes\t7")};
    table_encoding e;
    assert_ok(table_encoding_fit(&e, columns, rows, COUNT_OF(rows), &memory, &err));
    return e;
}

/* The ids as "floats | positions". */
static const char *encoded(const table_encoding *e, const char *row)
{
    id_array ids = {};
    buffer text = {};
    assert_ok(array_push(&ids, 99, &err) && table_encode(e, str_of(row), &ids, &err));
    assert_int_equal(ids.items[0], 99);
    assert_int_equal(ids.count, 1 + e->numeric + e->categorical);
    for (size_t i = 1; i < ids.count; i++) {
        float value;
        memcpy(&value, &ids.items[i], sizeof value);
        assert_ok(i <= e->numeric ? buffer_format(&text, &err, "%g ", value)
                                  : buffer_format(&text, &err, "|%d", ids.items[i]));
    }
    const char *copy = arena_copy(&memory, buffer_str(&text), &err);
    array_free(&ids);
    array_free(&text);
    return copy;
}

static bool read_config(table_encoding *e, const char *members)
{
    const char *text = arena_format(&memory, &err, "{\"format\": 1%s}", members);
    const json *config = json_parse(&memory, str_of(text), &err);
    assert_ok(config);
    return table_encoding_read(e, config, &memory, &err);
}

static void numbers_come_first_and_then_categories(void **)
{
    const table_encoding e = fitted();
    assert_int_equal(e.numeric, 2);
    assert_int_equal(e.categorical, 2);
    assert_int_equal(e.width, 8);
    static const char *const cases[][2] = {
        {"tcp\t3\t\t7", "0.5 0 |2|5"},      {" UDP\t-2\t-\t9", "0 0 |3|6"},
        {"ärp\t8e0\tYes\t5", "1 0 |4|7"},   {"icmp\t1e9\tno\t7", "1 0 |-1|-1"},
        {"tcp\t-5\tyes\t", "0 0 |2|7"},     {"tcp\t\tyes\t7", "0.6 0 |2|7"},
        {"tcp\tNaN\tyes\t7", "0.6 0 |2|7"}, {"tcp\tInfinity\tyes\tinf", "1 0 |2|7"},
        {"tcp\t-inf\tyes\t7", "0 0 |2|7"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(encoded(&e, cases[i][0]), cases[i][1]);
}

static void the_widest_range_does_not_overflow(void **)
{
    const str rows[] = {str_of("1.7e308"), str_of("1.7e308"), str_of("-1.7e308"),
                        str_of("-1.7e308")};
    table_encoding e;
    assert_ok(table_encoding_fit(&e, one_column, rows, COUNT_OF(rows), &memory, &err));
    assert_string_equal(encoded(&e, "0"), "0.5 ");
    assert_string_equal(encoded(&e, ""), "0.5 ");
    assert_string_equal(encoded(&e, "1e999"), "1 ");
}

static void a_wrong_row_is_refused(void **)
{
    table_encoding e = fitted();
    id_array ids = {};
    assert_fails(table_encode(&e, str_of("a dull film"), &ids, &err), ERROR_INPUT, "found 1 cell,");
    assert_fails(table_encode(&e, str_of("a\t1\tb\t7\t"), &ids, &err), ERROR_INPUT, "5 cells");

    const str rows[] = {str_of("1"), str_of("l0"), str_of("3"), str_of("4\t5")};
    assert_fails(table_encoding_fit(&e, one_column, rows, 4, &memory, &err), ERROR_INPUT, "text 4");
    assert_ok(table_encoding_fit(&e, one_column, rows, 3, &memory, &err));
    assert_fails(table_encode(&e, rows[1], &ids, &err), ERROR_INPUT,
                 "column \"proto\": found \"l0\", expected a number");
    assert_int_equal(ids.count, 0);
    array_free(&ids);
}

static void identifiers_and_too_many_inputs_are_refused(void **)
{
    enum { ROWS = 2 * TABLE_MAX_WIDTH };
    static str rows[ROWS];
    table_encoding e;
    for (size_t i = 0; i < ROWS; i++)
        rows[i] = str_of(arena_format(&memory, &err, "user%05zu", i));
    assert_ok(table_encoding_fit(&e, one_column, rows, 16, &memory, &err));
    assert_fails(table_encoding_fit(&e, one_column, rows, 17, &memory, &err), ERROR_INPUT,
                 "column \"proto\": found over 16 different values");

    for (size_t i = 0; i < ROWS; i++)
        rows[i] = str_of(arena_format(&memory, &err, "1\tuser%05zu", i / 2));
    const column_names two = {names, 2};
    assert_ok(table_encoding_fit(&e, two, rows, ROWS - 2, &memory, &err));
    assert_int_equal(e.width, TABLE_MAX_WIDTH);
    assert_fails(table_encoding_fit(&e, two, rows, ROWS, &memory, &err), ERROR_INPUT,
                 "16385 inputs, expected at most 16384; the widest is \"size\"");
}

static void what_is_written_reads_back_exactly(void **)
{
    rng r = {1};
    uint64_t previous = 0;
    for (int trial = 0; trial < 50; trial++) {
        str rows[8];
        for (size_t i = 0; i < COUNT_OF(rows); i++)
            rows[i] = str_of(arena_format(&memory, &err, "\"é\\\n%zu\t%.17g\t\t%.17ge-300",
                                          rng_below(&r, 4), rng_normal(&r), 1 + rng_uniform(&r)));
        table_encoding e, again;
        buffer text = {};
        assert_ok(table_encoding_fit(&e, columns, rows, COUNT_OF(rows), &memory, &err) &&
                  table_encoding_write(&e, &text, &err) && read_config(&again, text.items));
        array_free(&text);
        assert_int_equal(table_encoding_hash(&again), table_encoding_hash(&e));
        assert_int_not_equal(table_encoding_hash(&e), previous);
        previous = table_encoding_hash(&e);
        assert_int_equal(again.width, e.width);
        assert_string_equal(encoded(&again, rows[0].data), encoded(&e, rows[0].data));
    }
}

static void a_damaged_configuration_is_refused(void **)
{
    static const char *const cases[][2] = {
        {"[]", "not a list"},
        {"{\"name\": \"a\"}", "not a list"},
        {"[3]", "column 1 has no \"name\""},
        {"[{\"name\": \"a\", \"minimum\": 0, \"maximum\": 1}]", "column \"a\": expected"},
        {"[{\"name\": \"a\", \"minimum\": 2, \"maximum\": 1, \"mean\": 1}]", "in order"},
        {"[{\"name\": \"a\", \"minimum\": 0, \"maximum\": Infinity, \"mean\": 1}]", "finite"},
        {"[{\"name\": \"a\", \"categories\": []}]", "one or more"},
        {"[{\"name\": \"a\", \"categories\": [\"a\", 1]}]", "category 2"},
        {"[{\"name\": \"a\", \"categories\": [\"a\", \"A\"]}]", "category 2"},
        {"[{\"name\": \"a\", \"categories\": [\"b\", \"a\"]}]", "category 2"},
    };
    table_encoding e;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(read_config(&e, arena_format(&memory, &err, ", \"columns\": %s", cases[i][0])),
                     ERROR_FORMAT, cases[i][1]);
    assert_ok(read_config(&e, ""));
    assert_int_equal(e.names.count + e.width, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_come_first_and_then_categories),
        cmocka_unit_test(the_widest_range_does_not_overflow),
        cmocka_unit_test(a_wrong_row_is_refused),
        cmocka_unit_test(identifiers_and_too_many_inputs_are_refused),
        cmocka_unit_test(what_is_written_reads_back_exactly),
        cmocka_unit_test(a_damaged_configuration_is_refused),
    };
    const int failed = cmocka_run_group_tests(tests, nullptr, nullptr);
    arena_free(&memory);
    return failed;
}
