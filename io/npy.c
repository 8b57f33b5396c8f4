#include "io/npy.h"

#include <utf8proc.h>

#include "base/utf8.h"
#include "io/binary.h"
#include "io/file.h"

static const char MAGIC[] = "\x93NUMPY";

enum { CHARACTER_BYTES = 4, MOST_DIGITS = 9, RELEASE_STRINGS = 1 << 14 };

/* The header is a Python dictionary, which NumPy always spells one way. */
static bool number_between(str header, const char *before, const char *after, size_t *number)
{
    const char *found = memmem(header.data, header.size, before, strlen(before));
    if (!found)
        return false;
    const str rest = str_slice(header, (size_t)(found - header.data) + strlen(before), header.size);
    size_t at = 0;
    for (*number = 0; at < rest.size && rest.data[at] >= '0' && rest.data[at] <= '9'; at++)
        *number = 10 * *number + (size_t)(rest.data[at] - '0');
    return at > 0 && at <= MOST_DIGITS && str_starts_with(str_slice(rest, at, rest.size), after);
}

bool npy_strings_read(str file, npy_strings *out, error *err)
{
    if (!str_starts_with(file, MAGIC))
        return FAIL(err, ERROR_FORMAT, "not a file that numpy.save wrote");
    str rest = str_slice(file, strlen(MAGIC), file.size), version, header;
    if (!take_bytes(&rest, 2, &version, err) ||
        !take_counted(&rest, version.data[0] == 1 ? 2 : 4, &header, err))
        return false;
    if (!number_between(header, "'descr': '<U", "'", &out->width) ||
        !number_between(header, "'shape': (", ",)", &out->count))
        return FAIL(err, ERROR_UNSUPPORTED,
                    "the array is not a list of strings: expected one dimension and the dtype <U");
    return take_bytes(&rest, out->count * out->width * CHARACTER_BYTES, &out->characters, err);
}

bool npy_string_at(const npy_strings *list, size_t index, buffer *out, error *err)
{
    const size_t bytes = list->width * CHARACTER_BYTES;
    if (index > 0 && index % RELEASE_STRINGS == 0)
        file_release(str_slice(list->characters, (index - RELEASE_STRINGS) * bytes, index * bytes));
    out->count = 0;
    for (size_t at = index * list->width; at < (index + 1) * list->width; at++) {
        const int32_t c =
            (int32_t)number_at(list->characters, at * CHARACTER_BYTES, CHARACTER_BYTES);
        if (c == 0)
            break;
        if (!utf8proc_codepoint_valid(c))
            return FAIL(err, ERROR_FORMAT, "U+%X is not a character", (unsigned)c);
        if (!utf8_append(out, c, err))
            return false;
    }
    return true;
}
