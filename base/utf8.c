#include "base/utf8.h"

#include <utf8proc.h>

/* The size of the sequence at `at`; negative if it is invalid. */
static utf8proc_ssize_t decode(str text, size_t at, int32_t *code_point)
{
    return utf8proc_iterate((const uint8_t *)text.data + at, (utf8proc_ssize_t)(text.size - at),
                            code_point);
}

int32_t utf8_next_multibyte(str text, size_t *at)
{
    int32_t code_point;
    const utf8proc_ssize_t size = decode(text, *at, &code_point);
    *at += size > 0 ? (size_t)size : 1;
    return size > 0 ? code_point : REPLACEMENT_CHARACTER;
}

bool utf8_append(buffer *out, int32_t code_point, error *err)
{
    uint8_t bytes[4];
    const size_t size = (size_t)utf8proc_encode_char(code_point, bytes);
    return buffer_append(out, (str){(const char *)bytes, size}, err);
}

bool text_check(str text, error *err)
{
    if (text.size > TEXT_MAX_BYTES)
        return FAIL(err, ERROR_INPUT, "the text is longer than the limit of %d MiB",
                    TEXT_MAX_BYTES >> 20);
    for (size_t at = 0; at < text.size;) {
        const unsigned char lead = (unsigned char)text.data[at];
        int32_t code_point;
        const utf8proc_ssize_t size = lead < 0x80 ? 1 : decode(text, at, &code_point);
        if (size < 0)
            return FAIL(err, ERROR_INPUT, "the text is not UTF-8 (byte 0x%02X at offset %zu)", lead,
                        at);
        at += (size_t)size;
    }
    return true;
}

bool is_whitespace(int32_t code_point)
{
    if (code_point < 0x80)
        return code_point == ' ' || (code_point >= '\t' && code_point <= '\r');
    const utf8proc_category_t category = utf8proc_category(code_point);
    return code_point == 0x85 || category == UTF8PROC_CATEGORY_ZS ||
           category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}
