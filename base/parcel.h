/* Runs of bytes, end to end in one buffer, for processes of the same program to send each other.
 * Each is aligned for a pointer or a double if the first is, so it can be read where it lies. */
#pragma once

#include "base/array.h"
#include "base/numbers.h"

static inline bool parcel_put(buffer *parcel, const void *data, size_t size, error *err)
{
    static const char zeros[sizeof size];
    return buffer_append(parcel, (str){(const char *)&size, sizeof size}, err) &&
           buffer_append(parcel, (str){size > 0 ? data : "", size}, err) &&
           buffer_append(parcel, (str){zeros, round_up(size, sizeof size) - size}, err);
}

/* Takes the next off the front of *rest, which must have one. */
static inline str parcel_take(str *rest)
{
    size_t size;
    memcpy(&size, rest->data, sizeof size);
    const str taken = {rest->data + sizeof size, size};
    *rest = str_slice(*rest, sizeof size + round_up(size, sizeof size), rest->size);
    return taken;
}

/* The same for one value. */
#define PARCEL_PUT(parcel, value, err) parcel_put(parcel, &(value), sizeof(value), err)
#define PARCEL_TAKE(rest, type) (*(const typeof(type) *)parcel_take(rest).data)
