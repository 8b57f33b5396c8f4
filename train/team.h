/* The processes that share one training run. All of them make the same calls in the same order.
 * Sums are taken in the order of the ranks, so all get the same bits, in every run.
 *
 * Failure sticks: afterwards these do nothing, and team_check reports it. */
#pragma once

#include "base/array.h"

typedef struct {
    size_t rank, size; /* alone, 0 and 1 */
    /* As buckler_team's. */
    bool (*swap)(void *context, size_t to, const void *sent, size_t sent_size, size_t from,
                 void *received, size_t received_size);
    void *context;
    error failure;
} team;

bool team_check(const team *t, error *err);

/* This rank's part of so many items. */
static inline span team_share(const team *t, size_t count)
{
    return (span){count * t->rank / t->size, count * (t->rank + 1) / t->size};
}

/* The ranks form a ring. */
static inline size_t team_ahead(const team *t, size_t distance)
{
    return (t->rank + distance) % t->size;
}

static inline size_t team_behind(const team *t, size_t distance)
{
    return team_ahead(t, t->size - distance);
}

/* Sends to the rank that far ahead, and receives from the one as far behind. */
void team_swap(team *t, size_t distance, const void *sent, size_t sent_size, void *received,
               size_t received_size);

/* Gives the others rank 0's bytes. */
void team_broadcast(team *t, void *bytes, size_t size);

/* Replaces each rank's bytes by those of all, end to end. */
void team_concatenate(team *t, buffer *bytes);

/* Replaces doubles, or a struct of them, by their sums. `size` is in bytes. */
void team_sum(team *t, void *doubles, size_t size);
