#include "tests/support/testing.h"

#include "models/class_order.h"

enum { CLASSES = 4 };

typedef const char *const names[CLASSES];

/* `expected` is the stored row that each wanted class ends up with. */
static void assert_order(names stored, names wanted, const float expected[CLASSES])
{
    error err;
    arena memory = {};
    float rows[CLASSES] = {0, 1, 2, 3};
    const size_t *swaps = class_swaps_for(stored, wanted, CLASSES, &memory, &err);
    assert_non_null(swaps);
    swap_class_rows(swaps, (tensor){rows, CLASSES, 1});
    assert_memory_equal(rows, expected, sizeof rows);
    arena_free(&memory);
}

static void rows_follow_their_names(void **)
{
    assert_order((names){"a", "B", "c", "d"}, (names){"b", "c", "D", "a"}, (float[]){1, 2, 3, 0});
    assert_order((names){"a", "b", "c", "d"}, (names){"x", "y", "a", "d"}, (float[]){2, 1, 0, 3});
}

static void repeated_names_stay_in_place(void **)
{
    assert_order((names){"a", "A", "a", "b"}, (names){"a", "A", "a", "b"}, (float[]){0, 1, 2, 3});
    assert_order((names){"a", "b", "a", "c"}, (names){"a", "a", "b", "c"}, (float[]){0, 2, 1, 3});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_follow_their_names),
        cmocka_unit_test(repeated_names_stay_in_place),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
