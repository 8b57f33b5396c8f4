#include "models/class_order.h"

#include "base/c_locale.h"

/* `to` itself if no other will do. Names may repeat, so one that is in its place stays there. */
static size_t find_class(const char *const *names, const char *const *wanted, size_t count,
                         size_t to)
{
    if (compare_caseless(names[to], wanted[to]) == 0)
        return to;
    for (size_t from = 0; from < count; from++)
        if (compare_caseless(names[from], wanted[to]) == 0 &&
            compare_caseless(names[from], wanted[from]) != 0)
            return from;
    return to;
}

const size_t *class_swaps_for(const char *const *stored, const char *const *wanted, size_t count,
                              arena *memory, error *err)
{
    size_t *swaps = arena_alloc(memory, count, sizeof *swaps, err);
    const char **names = arena_alloc(memory, count, sizeof *names, err);
    if (!swaps || !names)
        return nullptr;
    memcpy(names, stored, count * sizeof *names);
    for (size_t to = 0; to < count; to++) {
        const size_t from = swaps[to] = find_class(names, wanted, count, to);
        const char *moved = names[from];
        names[from] = names[to];
        names[to] = moved;
    }
    return swaps;
}

void swap_class_rows(const size_t *swaps, tensor rows)
{
    for (size_t i = 0; swaps && i < rows.rows; i++) {
        float *a = tensor_row(rows, i), *b = tensor_row(rows, swaps[i]);
        for (size_t j = 0; j < rows.columns; j++) {
            const float kept = a[j];
            a[j] = b[j];
            b[j] = kept;
        }
    }
}

void swap_head_rows(const size_t *swaps, const linear *head)
{
    const tensor weights = linear_weights(head);
    swap_class_rows(swaps, weights);
    swap_class_rows(swaps, (tensor){(float *)head->bias, weights.rows, 1});
}
