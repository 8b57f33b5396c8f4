/* Reading and writing UTF-8, on utf8proc. */
#pragma once

#include "base/array.h"

enum { REPLACEMENT_CHARACTER = 0xFFFD };

/* The longest text that Buckler takes. */
enum { TEXT_MAX_BYTES = 16 << 20 };

int32_t utf8_next_multibyte(str text, size_t *at);

/* The code point at *at, which then moves past it. An invalid byte reads as U+FFFD. */
static inline int32_t utf8_next(str text, size_t *at)
{
    const unsigned char lead = (unsigned char)text.data[*at];
    if (lead >= 0x80)
        return utf8_next_multibyte(text, at);
    ++*at;
    return lead;
}

bool utf8_append(buffer *out, int32_t code_point, error *err);

/* Fails with ERROR_INPUT unless `text` is UTF-8 of at most TEXT_MAX_BYTES. */
bool text_check(str text, error *err);

/* Unicode's White_Space property. */
bool is_whitespace(int32_t code_point);

/* What a terminal would act on, or what reorders a line: controls, separators, direction marks. */
static inline bool is_display_control(int32_t c)
{
    if (c < 0xA0)
        return c < ' ' || c >= 0x7F;
    const bool direction_mark = c == 0x061C || c == 0x200E || c == 0x200F;
    const bool separator_or_override = c >= 0x2028 && c <= 0x202E;
    const bool isolate = c >= 0x2066 && c <= 0x2069;
    return direction_mark || separator_or_override || isolate;
}
