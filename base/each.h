/* Walking over items whose pointer may be nullptr when there are none, as an empty ARRAY's is. C
 * leaves even nullptr + 0 undefined. */
#pragma once

#include <stddef.h>

#define FOR_EACH(item, items, count)                                         \
    for (typeof (&*(items))(item) = (count) > 0 ? &*(items) : nullptr; item; \
         (item) = (item) + 1 < (items) + (count) ? (item) + 1 : nullptr)

#define ARRAY_EACH(item, array) FOR_EACH (item, (array)->items, (array)->count)
