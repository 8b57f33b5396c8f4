#include "io/stored_tensor.h"

#include <math.h>

#include "base/random.h"
#include "tests/support/testing.h"

/* IEEE 754's definition of a 16-bit format. */
static float by_definition(unsigned bits, int fraction_bits)
{
    const int top = (1 << (15 - fraction_bits)) - 1, bias = top / 2;
    const int exponent = (int)(bits >> fraction_bits) & top;
    const double fraction = ldexp(bits & ((1u << fraction_bits) - 1), -fraction_bits);
    double value = exponent ? ldexp(1 + fraction, exponent - bias) : ldexp(fraction, 1 - bias);
    if (exponent == top)
        value = fraction > 0 ? NAN : INFINITY;
    return (float)(bits >> 15 ? -value : value);
}

static void every_16_bit_float_is_widened_exactly(void **)
{
    enum { COUNT = 1 << 16 };
    static uint16_t all[COUNT];
    static float room[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        all[i] = (uint16_t)i;
    for (dtype type = DTYPE_F16; type <= DTYPE_BF16; type++) {
        const stored_tensor t = {
            .type = type, .rank = 1, .shape = {COUNT}, .strides = {1}, .data = (const char *)all};
        const float *widened = stored_rows(&t, 0, 1, room);
        for (unsigned i = 0; i < COUNT; i++) {
            const float expected = by_definition(i, type == DTYPE_F16 ? 10 : 7);
            if (isnan(expected))
                assert_true(isnan(widened[i]));
            else
                assert_memory_equal(&widened[i], &expected, sizeof expected);
        }
    }
}

/* An element's value tells its place in the storage. */
static void write_element(dtype type, size_t place, char *to)
{
    const uint16_t half = (uint16_t)(place % 0x7C00);
    const float single = (float)place;
    const double wide = (double)place;
    const void *from = type == DTYPE_F32 ? &single : type == DTYPE_F64 ? (void *)&wide : &half;
    memcpy(to, from, dtype_size(type));
}

static float element_value(dtype type, size_t place)
{
    return dtype_size(type) > 2 ? (float)place
                                : by_definition(place % 0x7C00, type == DTYPE_F16 ? 10 : 7);
}

static void check_view(rng *r, dtype type, size_t height, size_t width, size_t down, size_t across)
{
    const size_t size = dtype_size(type), shift = rng_below(r, 2);
    const size_t elements = (height - 1) * down + (width - 1) * across + 1;
    const size_t first = rng_below(r, height), count = 1 + rng_below(r, height - first);
    char *storage = malloc(shift + elements * size);
    float *room = malloc(count * width * sizeof *room);
    if (!storage || !room)
        fail_test("out of memory");
    for (size_t i = 0; i < elements; i++)
        write_element(type, i, storage + shift + i * size);

    const stored_tensor t = {.type = type,
                             .rank = 2,
                             .shape = {height, width},
                             .strides = {down, across},
                             .data = storage + shift};
    const float *rows = stored_rows(&t, first, count, room);
    for (size_t i = 0; i < count * width; i++)
        assert_true(rows[i] ==
                    element_value(type, (first + i / width) * down + i % width * across));
    if (type == DTYPE_F32 && down == width && across == 1)
        assert_int_equal(rows == room, shift);
    free(room);
    free(storage);
}

static void rows_follow_the_strides_at_any_alignment(void **)
{
    rng r = {1};
    for (int round = 0; round < 100; round++) {
        const dtype type = (dtype)(round % DTYPE_OTHER);
        const size_t height = 1 + rng_below(&r, 400), width = 1 + rng_below(&r, 40);
        check_view(&r, type, height, width, width, 1);
        check_view(&r, type, height, width, 1, height);
        check_view(&r, type, height, width, width + 3, 1);
        check_view(&r, type, height, width, rng_below(&r, 9), rng_below(&r, 9));
    }
}

static void leading_dimensions_are_rows(void **)
{
    const float values[] = {0, 1, 2, 3, 4, 5, 6, 7}, expected[] = {2, 6, 1, 5, 3, 7};
    const stored_tensor t = {
        .rank = 3, .shape = {2, 2, 2}, .strides = {1, 2, 4}, .data = (const char *)values};
    float room[6];
    assert_memory_equal(stored_rows(&t, 1, 3, room), expected, sizeof expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_16_bit_float_is_widened_exactly),
        cmocka_unit_test(rows_follow_the_strides_at_any_alignment),
        cmocka_unit_test(leading_dimensions_are_rows),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
