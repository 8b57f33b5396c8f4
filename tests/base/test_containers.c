#include "tests/support/testing.h"

#include "base/arena.h"
#include "base/array.h"
#include "base/map.h"
#include "base/random.h"

static void arena_pieces_are_aligned_and_apart(void **)
{
    error err;
    arena a = {};
    rng r = {1};
    struct {
        unsigned char *bytes;
        size_t size;
    } pieces[200];
    for (size_t i = 0; i < 200; i++) {
        pieces[i].size = 1 + rng_below(&r, i % 20 ? 200 : 3 << 20);
        assert_ok(pieces[i].bytes = arena_alloc(&a, pieces[i].size, 1, &err));
        assert_int_equal((uintptr_t)pieces[i].bytes % (pieces[i].size < 64 ? 16 : 64), 0);
        memset(pieces[i].bytes, (int)i, pieces[i].size);
    }
    for (size_t i = 0; i < 200; i++)
        assert_true(pieces[i].bytes[0] == i && pieces[i].bytes[pieces[i].size - 1] == i);
    arena_free(&a);
}

static void arena_reuses_what_was_rewound(void **)
{
    error err;
    arena a = {};
    const char *kept = arena_format(&a, &err, "%d words", 3);
    const arena_mark mark = arena_here(&a);
    void *first = arena_alloc(&a, 1 << 20, 1, &err);
    arena_rewind(&a, mark);
    assert_ptr_equal(arena_alloc(&a, 1 << 20, 1, &err), first);
    assert_string_equal(kept, "3 words");
    arena_free(&a);
}

static void sizes_that_wrap_are_refused(void **)
{
    error err;
    arena a = {};
    id_array ids = {};
    assert_fails(arena_alloc(&a, SIZE_MAX / 2, 4, &err), ERROR_MEMORY, "out of memory");
    assert_ok(array_push(&ids, 7, &err));
    assert_fails(array_reserve(&ids, SIZE_MAX, &err), ERROR_MEMORY, "out of memory");
    assert_int_equal(ids.items[0], 7);
    array_free(&ids);
}

static void map_finds_what_was_put(void **)
{
    error err;
    arena keys = {};
    string_map map = {};
    assert_int_equal(map_get(&map, str_of("0")), MAP_ABSENT);
    for (int i = 0; i < 3000; i++)
        assert_ok(map_put(&map, str_of(arena_format(&keys, &err, "%d", i % 1000)), i, &err));
    assert_ok(map_put(&map, (str){}, 5, &err));

    assert_int_equal(map.count, 1001);
    for (int i = 0; i < 1000; i++)
        assert_int_equal(map_get(&map, str_of(arena_format(&keys, &err, "%d", i))), 2000 + i);
    assert_int_equal(map_get(&map, str_of("")), 5);
    assert_int_equal(map_get(&map, str_of("1000")), MAP_ABSENT);
    map_free(&map);
    arena_free(&keys);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arena_pieces_are_aligned_and_apart),
        cmocka_unit_test(arena_reuses_what_was_rewound),
        cmocka_unit_test(sizes_that_wrap_are_refused),
        cmocka_unit_test(map_finds_what_was_put),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
