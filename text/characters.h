/* The classes of characters that tokenizers tell apart. ASCII needs no table look-up. */
#pragma once

#include <utf8proc.h>

#include "base/utf8.h"

static inline bool is_between(int32_t value, int32_t first, int32_t last)
{
    return value >= first && value <= last;
}

static inline bool in_categories(int32_t c, utf8proc_category_t first, utf8proc_category_t last)
{
    return is_between(utf8proc_category(c), first, last);
}

/* Category L. */
static inline bool is_letter(int32_t c)
{
    return c < 0x80 ? is_between(c | 0x20, 'a', 'z')
                    : in_categories(c, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO);
}

/* Category N. */
static inline bool is_number(int32_t c)
{
    return c < 0x80 ? is_between(c, '0', '9')
                    : in_categories(c, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO);
}

/* Category M. */
static inline bool is_mark(int32_t c)
{
    return in_categories(c, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME);
}

/* Category P, and ASCII's symbols. */
static inline bool is_punctuation(int32_t c)
{
    return c < 0x80 ? is_between(c, '!', '~') && !is_letter(c) && !is_number(c)
                    : in_categories(c, UTF8PROC_CATEGORY_PC, UTF8PROC_CATEGORY_PO);
}

static inline bool is_continuation_byte(char byte)
{
    return (byte & 0xC0) == 0x80;
}

static inline int32_t character_at(str text, size_t at)
{
    return utf8_next(text, &at);
}

/* Where the character that ends at `end`, which is not 0, starts. */
static inline size_t previous_character(str text, size_t end)
{
    size_t start = end - 1;
    while (start > 0 && end - start < 4 && is_continuation_byte(text.data[start]))
        start--;
    return start;
}

/* The end of the run, from `at` on, of characters that `belong`. */
static inline size_t skip_while(str text, size_t at, bool (*belong)(int32_t))
{
    for (size_t next = at; next < text.size && belong(utf8_next(text, &next));)
        at = next;
    return at;
}

static inline str without_trailing_whitespace(str text)
{
    while (text.size > 0) {
        const size_t last = previous_character(text, text.size);
        if (!is_whitespace(character_at(text, last)))
            break;
        text.size = last;
    }
    return text;
}
