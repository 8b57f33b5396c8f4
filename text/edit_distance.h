/* Levenshtein's distance between long texts that differ little. */
#pragma once

#include "base/arena.h"

/* Whether at most `limit` insertions, deletions and substitutions of characters turn a into b. It
 * leaves `scratch` as it was. */
bool within_edit_distance(str a, str b, size_t limit, arena *scratch, bool *within, error *err);
