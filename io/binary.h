/* Taking fields off the front of binary data. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/str.h"

static inline bool take_bytes(str *rest, uint64_t size, str *bytes, error *err)
{
    if (size > rest->size)
        return FAIL(err, ERROR_FORMAT, "the data ends too early: the file is cut short or damaged");
    *bytes = str_slice(*rest, 0, size);
    *rest = str_slice(*rest, size, rest->size);
    return true;
}

/* The unsigned, little-endian number of at most 8 bytes at `at`, which lies within `bytes`. */
static inline uint64_t number_at(str bytes, size_t at, size_t size)
{
    uint64_t number = 0;
    while (size-- > 0)
        number = number << 8 | (uint8_t)bytes.data[at + size];
    return number;
}

static inline bool take_number(str *rest, size_t size, uint64_t *number, error *err)
{
    str bytes;
    if (!take_bytes(rest, size, &bytes, err))
        return false;
    *number = number_at(bytes, 0, size);
    return true;
}

/* Bytes that follow their own count, which is a number of `count_size` bytes. */
static inline bool take_counted(str *rest, size_t count_size, str *bytes, error *err)
{
    uint64_t count;
    return take_number(rest, count_size, &count, err) && take_bytes(rest, count, bytes, err);
}
