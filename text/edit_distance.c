#include "text/edit_distance.h"

#include "base/utf8.h"

typedef struct {
    int32_t *items;
    long count;
} characters;

static characters decode(str text, arena *scratch, error *err)
{
    characters all = {arena_alloc(scratch, text.size + 1, sizeof *all.items, err), 0};
    for (size_t at = 0; all.items && at < text.size;)
        all.items[all.count++] = utf8_next(text, &at);
    return all;
}

static long larger(long a, long b)
{
    return a > b ? a : b;
}

/* Ukkonen (1985). reach[d] is the most of `a` that so many edits can turn into d more of `b`. */
static bool is_reached(characters a, characters b, long limit, long *reach)
{
    const long unreached = -2 * (limit + 2);
    for (long d = -limit - 1; d <= limit + 1; d++)
        reach[d] = d == 0 ? -1 : unreached;
    for (long edits = 0; edits <= limit; edits++) {
        long below = unreached; /* reach[d - 1], with one edit fewer */
        for (long d = -edits; d <= edits; d++) {
            long i = larger(below, larger(reach[d], reach[d + 1]) + 1);
            while (i < a.count && i + d < b.count && a.items[i] == b.items[i + d])
                i++;
            below = reach[d];
            reach[d] = i;
        }
        if (labs(b.count - a.count) <= edits && reach[b.count - a.count] >= a.count)
            return true;
    }
    return false;
}

bool within_edit_distance(str a, str b, size_t limit, arena *scratch, bool *within, error *err)
{
    const arena_mark mark = arena_here(scratch);
    const characters from = decode(a, scratch, err), to = decode(b, scratch, err);
    long *diagonals = arena_alloc(scratch, 2 * limit + 3, sizeof *diagonals, err);
    const bool ok = from.items && to.items && diagonals;
    *within = ok && is_reached(from, to, (long)limit, diagonals + limit + 1);
    arena_rewind(scratch, mark);
    return ok;
}
