#include "cli/shard.h"

#include <ctype.h>

enum { MOST_SHARDS = 1000000 };

const flag flag_shard = {
    .name = "shard",
    .argument = "I/N",
    .help = "do part I of N, from 1, as in a job array: see docs/clusters.md",
};
const flag_group shard_flags = {"Clusters", FLAGS(&flag_shard)};

/* Moves past it. Gives 0 if there is none. */
static size_t read_count(const char **text)
{
    return isdigit((unsigned char)**text) ? strtoull(*text, (char **)text, 10) : 0;
}

bool read_shard(const options *o, shard *out, error *err)
{
    const char *given = option_text(o, &flag_shard) ?: "1/1", *rest = given;
    const size_t number = read_count(&rest), count = *rest++ == '/' ? read_count(&rest) : 0;
    if (number < 1 || number > count || count > MOST_SHARDS || *rest)
        return FAIL(err, ERROR_USAGE,
                    "--shard is '%s', expected I/N with I from 1 to N, and N at most %d", given,
                    MOST_SHARDS);
    *out = (shard){number - 1, count};
    return true;
}

bool refuse_with_shard(const options *o, const flag *const *flags, const char *why, error *err)
{
    for (; option_given(o, &flag_shard) && *flags; flags++)
        if (option_given(o, *flags))
            return FAIL(err, ERROR_USAGE, "--%s does not go with --shard: %s", (*flags)->name, why);
    return true;
}
