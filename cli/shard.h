/* --shard: one of several runs, such as a job array's, that divide a command between them. */
#pragma once

#include "cli/options.h"

extern const flag flag_shard;
extern const flag_group shard_flags;

typedef struct {
    size_t index, count; /* the index is from 0 */
} shard;

#define ONLY_SHARD ((shard){0, 1})

bool read_shard(const options *o, shard *out, error *err);

/* Fails if --shard comes with any of these. `why` ends the message. */
bool refuse_with_shard(const options *o, const flag *const *flags, const char *why, error *err);

/* Its part of so many items. The shards' parts follow one another. */
static inline span shard_part(shard s, size_t items)
{
    return (span){items * s.index / s.count, items * (s.index + 1) / s.count};
}
