#include "io/stored_hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/numbers.h"

/* Guard files record the hash, so this size, which shapes it, is fixed. */
enum { PIECE_ELEMENTS = 1 << 20 };

typedef struct {
    const stored_tensor *tensor;
    size_t first, count; /* rows */
    uint64_t hash;
} piece;

typedef ARRAY(piece) piece_array;

static int compare_shapes(const stored_tensor *a, const stored_tensor *b)
{
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return memcmp(a->shape, b->shape, a->rank * sizeof *a->shape);
}

static int by_shape_and_name(const void *a, const void *b)
{
    const piece *x = a, *y = b;
    int order = compare_shapes(x->tensor, y->tensor);
    if (order == 0)
        order = strcmp(x->tensor->name, y->tensor->name);
    return order != 0 ? order : (x->first > y->first) - (x->first < y->first);
}

static bool cut_into_pieces(const stored_array *tensors, piece_array *pieces, error *err)
{
    for (size_t i = 0; i < tensors->count; i++) {
        const stored_tensor *t = &tensors->items[i];
        const size_t height = stored_height(t), width = stored_width(t);
        if (t->type == DTYPE_OTHER || width == 0)
            continue;
        const size_t step = divide_up(PIECE_ELEMENTS, width);
        for (size_t first = 0; first < height; first += step) {
            const piece next = {t, first, .count = min_size(step, height - first)};
            if (!array_push(pieces, next, err))
                return false;
        }
    }
    if (pieces->count > 0)
        qsort(pieces->items, pieces->count, sizeof *pieces->items, by_shape_and_name);
    return true;
}

static bool hash_piece(piece *p)
{
    const stored_tensor *t = p->tensor;
    const size_t row_bytes = stored_width(t) * sizeof(float), bytes = p->count * row_bytes;
    if (t->type == DTYPE_F32 && stored_is_contiguous(t)) {
        p->hash = XXH3_64bits(t->data + p->first * row_bytes, bytes); /* aligned or not */
    } else {
        float *room = malloc(bytes);
        if (!room)
            return false;
        p->hash = XXH3_64bits(stored_rows(t, p->first, p->count, room), bytes);
        free(room);
    }
    /* The system maps the neighbours of a page that is read, and so the end of the last piece. */
    const size_t before = min_size(p->first, p->count);
    stored_release(t, p->first - before, before + p->count);
    return true;
}

static bool hash_pieces(const piece_array *pieces, int threads, error *err)
{
    bool ok = true;
#pragma omp parallel for schedule(dynamic) num_threads(threads) reduction(&& : ok)
    for (size_t i = 0; i < pieces->count; i++)
        ok = ok && hash_piece(&pieces->items[i]);
    return ok || FAIL_MEMORY(err);
}

/* Folds in the pieces of all tensors of one shape, each tensor being cut in the same way. */
static uint64_t fold_shape(uint64_t hash, const piece *pieces, size_t count)
{
    const stored_tensor *t = pieces[0].tensor;
    const size_t per_tensor = divide_up(stored_height(t), pieces[0].count);
    bool all_equal = true;
    for (size_t i = per_tensor; i < count; i++)
        all_equal = all_equal && pieces[i].hash == pieces[i - per_tensor].hash;

    hash = XXH3_64bits_withSeed(t->shape, t->rank * sizeof *t->shape, hash);
    for (size_t i = 0; i < (all_equal ? per_tensor : count); i++)
        hash = XXH3_64bits_withSeed(&pieces[i].hash, sizeof pieces[i].hash, hash);
    return hash;
}

bool stored_hash(const stored_array *tensors, int threads, uint64_t *hash, error *err)
{
    piece_array pieces = {};
    const bool ok = cut_into_pieces(tensors, &pieces, err) && hash_pieces(&pieces, threads, err);
    *hash = 0;
    for (size_t start = 0, end = 0; ok && start < pieces.count; start = end) {
        const stored_tensor *t = pieces.items[start].tensor;
        while (end < pieces.count && compare_shapes(t, pieces.items[end].tensor) == 0)
            end++;
        *hash = fold_shape(*hash, pieces.items + start, end - start);
    }
    array_free(&pieces);
    return ok;
}
