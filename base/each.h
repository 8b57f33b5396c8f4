/* Walking over items whose pointer may be NULL when there are none, as an empty ARRAY's is. C11
 * leaves even NULL + 0 undefined. */
#pragma once

#include <stddef.h>

#define FOR_EACH(item, items, count)                                          \
    for (__typeof__ (&*(items))(item) = (count) > 0 ? &*(items) : NULL; item; \
         (item) = (item) + 1 < (items) + (count) ? (item) + 1 : NULL)

#define ARRAY_EACH(item, array) FOR_EACH (item, (array)->items, (array)->count)
