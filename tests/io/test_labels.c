#include "base/numbers.h"
#include "io/labels.h"
#include "tests/support/testing.h"

static const char *const sentiments[] = {"NÉGATIF", "POSITIVE"};
static const char *const topics[] = {"World", "Sports", "Business", "Sci/Tech"};

static label_map *open_map(const char *const *names, size_t count, const char *spec)
{
    error err;
    label_map *map;
    assert_ok(label_map_open(names, count, spec, &map, &err));
    return map;
}

static int class_of(const label_map *map, const char *label)
{
    error err;
    int class_index;
    assert_ok(label_map_class(map, str_of(label), &class_index, &err));
    return class_index;
}

static void assert_refused(const label_map *map, const char *label, const char *words)
{
    error err;
    int class_index;
    assert_fails(label_map_class(map, str_of(label), &class_index, &err), ERROR_INPUT, words);
}

static void every_spelling_finds_its_class(void **)
{
    static const char *const spellings[][2] = {
        {"0", "1"},          {"0.0", "1.0"},    {"0,0", "1,0"},
        {"0e0", "1.00E+00"}, {"False", "TRUE"}, {"négatif", " Positive\u00A0"},
    };
    label_map *map = open_map(sentiments, 2, nullptr);
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        assert_int_equal(class_of(map, spellings[i][0]), 0);
        assert_int_equal(class_of(map, spellings[i][1]), 1);
    }
    assert_int_equal(class_of(map, " "), LABEL_NONE);
    static const char *const others[] = {"0.5", "1,000", "0x1", "nan", "1e999", "1 1", "pos"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_refused(map, others[i], "--label-map FROM=TO");
    label_map_close(map);
}

static void labels_that_do_not_fit_suggest_a_map_that_works(void **)
{
    label_map *map = open_map(topics, 4, nullptr);
    assert_refused(map, "4",
                   "\"4\" is none of the model's classes (0 to 3, or \"World\", \"Sports\"");
    assert_refused(map, "4", "--label-map 1=0,2=1,3=2,4=3");
    assert_refused(map, "-1", "--label-map -1=none");
    assert_refused(map, "true", "--label-map");
    label_map_close(map);

    map = open_map(topics, 4, "1=0,2=1,3=2,4=3, -1 = None,>=5=sports");
    assert_int_equal(class_of(map, "1"), 0);
    assert_int_equal(class_of(map, "4.0"), 3);
    assert_int_equal(class_of(map, "-1"), LABEL_NONE);
    assert_int_equal(class_of(map, ">=5"), 1);
    assert_int_equal(class_of(map, "business"), 2);
    label_map_close(map);
}

static void a_map_swaps_labels_once(void **)
{
    label_map *map = open_map(sentiments, 2, "0=1,1=0");
    assert_int_equal(class_of(map, "0"), 1);
    assert_int_equal(class_of(map, "1"), 0);
    label_map_close(map);
}

static void numeric_names_are_not_mixed_with_indexes(void **)
{
    static const char *const stars[] = {"1", "2", "3"};
    label_map *map = open_map(stars, 3, nullptr);
    assert_int_equal(class_of(map, "1.0"), 0);
    assert_int_equal(class_of(map, "3"), 2);
    assert_refused(map, "0", "classes (\"1\", \"2\", \"3\")");
    label_map_close(map);

    map = open_map(stars, 2, nullptr);
    assert_refused(map, "true", "none of the model's classes");
    label_map_close(map);
    map = open_map((const char *const[]){"0", "1"}, 2, nullptr);
    assert_int_equal(class_of(map, "True"), 1);
    assert_int_equal(class_of(map, "FALSE"), 0);
    label_map_close(map);
}

static void a_wrong_map_is_a_usage_error(void **)
{
    static const char *const specs[][2] = {
        {"1", "--label-map: found \"1\", expected FROM=TO"},
        {"1=0,", "expected FROM=TO"},
        {"1=2", "\"2\" is none of the model's classes"},
        {"1=0,1.0=1", "\"1.0\" is mapped twice"},
    };
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        error err;
        label_map *map;
        assert_fails(label_map_open(sentiments, 2, specs[i][0], &map, &err), ERROR_USAGE,
                     specs[i][1]);
        assert_null(map);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_finds_its_class),
        cmocka_unit_test(labels_that_do_not_fit_suggest_a_map_that_works),
        cmocka_unit_test(a_map_swaps_labels_once),
        cmocka_unit_test(numeric_names_are_not_mixed_with_indexes),
        cmocka_unit_test(a_wrong_map_is_a_usage_error),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
