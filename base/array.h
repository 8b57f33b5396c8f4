/* Growable arrays. A zeroed one is empty; the macros evaluate `array` more than once. */
#pragma once

#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/str.h"

#define ARRAY(type)             \
    struct {                    \
        typeof(type) *items;    \
        size_t count, capacity; \
    }

/* Makes room for `extra` more items. */
#define array_reserve(array, extra, err)                                    \
    ((array)->capacity - (array)->count >= (size_t)(extra) ||               \
     array_grow(&(array)->items, &(array)->capacity, (array)->count, extra, \
                sizeof *(array)->items, err))

#define array_push(array, item, err) \
    (array_reserve(array, 1, err) && ((array)->items[(array)->count++] = (item), true))

#define array_free(array) \
    (free((array)->items), (array)->items = nullptr, (array)->count = (array)->capacity = 0)

bool array_grow(void *items_address, size_t *capacity, size_t count, size_t extra, size_t item_size,
                error *err);

typedef ARRAY(int32_t) id_array;

/* Bytes. After any append, a NUL follows the last one. */
typedef ARRAY(char) buffer;

bool buffer_append(buffer *b, str bytes, error *err);
PRINTF_LIKE(3) bool buffer_format(buffer *b, error *err, const char *format, ...);
bool buffer_vformat(buffer *b, error *err, const char *format, va_list args);

static inline void buffer_drop_front(buffer *b, size_t size)
{
    b->count -= size;
    if (size > 0)
        memmove(b->items, b->items + size, b->count);
}

static inline str buffer_str(const buffer *b)
{
    return (str){b->items ? b->items : "", b->count};
}
