#include "base/array.h"

#include <stdarg.h>
#include <stdckdint.h>
#include <stdio.h>

#include "base/numbers.h"

bool array_grow(void *items_address, size_t *capacity, size_t count, size_t extra, size_t item_size,
                error *err)
{
    size_t needed;
    if (ckd_add(&needed, count, extra))
        return FAIL_MEMORY(err);
    const size_t grown = max_size(needed, max_size(16, *capacity + *capacity / 2));

    void *items;
    memcpy(&items, items_address, sizeof items);
    items = reallocarray(items, grown, item_size);
    if (!items)
        return FAIL_MEMORY(err);
    memcpy(items_address, &items, sizeof items);
    *capacity = grown;
    return true;
}

bool buffer_append(buffer *b, str bytes, error *err)
{
    if (!array_reserve(b, bytes.size + 1, err))
        return false;
    if (bytes.size > 0)
        memcpy(b->items + b->count, bytes.data, bytes.size);
    b->count += bytes.size;
    b->items[b->count] = '\0';
    return true;
}

bool buffer_format(buffer *b, error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const bool ok = buffer_vformat(b, err, format, args);
    va_end(args);
    return ok;
}

bool buffer_vformat(buffer *b, error *err, const char *format, va_list args)
{
    char *text;
    const int size = vasprintf(&text, format, args);
    if (size < 0)
        return FAIL_MEMORY(err);
    const bool ok = buffer_append(b, (str){text, (size_t)size}, err);
    free(text);
    return ok;
}
