#include "train/team.h"

#include "base/numbers.h"

enum { MOST_BYTES = 1 << 20 }; /* in one message */

static bool is_whole(const team *t)
{
    return t->failure.kind == ERROR_NONE;
}

bool team_check(const team *t, error *err)
{
    if (!is_whole(t))
        *err = t->failure;
    return is_whole(t);
}

void team_swap(team *t, size_t distance, const void *sent, size_t sent_size, void *received,
               size_t received_size)
{
    for (size_t at = 0; is_whole(t) && at < max_size(sent_size, received_size); at += MOST_BYTES) {
        const size_t out = at < sent_size ? min_size(MOST_BYTES, sent_size - at) : 0,
                     in = at < received_size ? min_size(MOST_BYTES, received_size - at) : 0;
        if (!t->swap(t->context, team_ahead(t, distance), out ? (const char *)sent + at : nullptr,
                     out, team_behind(t, distance), in ? (char *)received + at : nullptr, in))
            error_set(&t->failure, ERROR_IO, "rank %zu lost touch with its team", t->rank);
    }
}

/* The ranks that have the bytes double at each round. */
void team_broadcast(team *t, void *bytes, size_t size)
{
    for (size_t have = 1; have < t->size; have *= 2)
        team_swap(t, have, bytes, t->rank < have && t->rank + have < t->size ? size : 0, bytes,
                  t->rank >= have && t->rank < 2 * have ? size : 0);
}

void team_concatenate(team *t, buffer *bytes)
{
    if (t->size == 1)
        return;
    size_t *starts = calloc(t->size + 1, sizeof *starts);
    if (!starts) {
        error_set(&t->failure, ERROR_MEMORY, "out of memory");
        return;
    }
    starts[t->rank + 1] = bytes->count;
    for (size_t d = 1; d < t->size; d++)
        team_swap(t, d, &bytes->count, sizeof(size_t), &starts[team_behind(t, d) + 1],
                  sizeof(size_t));
    for (size_t rank = 0; rank < t->size; rank++)
        starts[rank + 1] += starts[rank];

    const size_t own_size = bytes->count, total = starts[t->size];
    if (is_whole(t) && total > 0 && array_reserve(bytes, total - own_size, &t->failure)) {
        const char *own = memmove(bytes->items + starts[t->rank], bytes->items, own_size);
        for (size_t d = 1; d < t->size; d++) {
            const size_t *theirs = &starts[team_behind(t, d)];
            team_swap(t, d, own, own_size, bytes->items + theirs[0], theirs[1] - theirs[0]);
        }
        bytes->count = total;
    }
    free(starts);
}

void team_sum(team *t, void *doubles, size_t size)
{
    buffer all = {};
    if (t->size > 1 && buffer_append(&all, (str){doubles, size}, &t->failure)) {
        team_concatenate(t, &all);
        double *sums = memcpy(doubles, all.items, size);
        const double *terms = (const double *)all.items;
        const size_t count = size / sizeof *sums;
        for (size_t i = count; is_whole(t) && i < count * t->size; i++)
            sums[i % count] += terms[i];
    }
    array_free(&all);
}
