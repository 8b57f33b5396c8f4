#include "io/json_write.h"

#include <math.h>

#include "base/utf8.h"
#include "io/decimal.h"

static bool needs_escape(int32_t c)
{
    return c == '"' || c == '\\' || is_display_control(c) || c == REPLACEMENT_CHARACTER;
}

static bool write_escape(buffer *out, int32_t c, error *err)
{
    static const char meanings[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
    const char *meaning = c > 0 && c < 0x80 ? strchr(meanings, c) : nullptr;
    if (meaning)
        return buffer_append(out, (str){(char[]){'\\', letters[meaning - meanings]}, 2}, err);
    return buffer_format(out, err, "\\u%04x", (unsigned)c);
}

bool json_write_string(buffer *out, str text, error *err)
{
    if (!buffer_append(out, str_of("\""), err))
        return false;
    size_t written = 0;
    for (size_t at = 0; at < text.size;) {
        const size_t start = at;
        const int32_t c = utf8_next(text, &at);
        if (!needs_escape(c))
            continue;
        if (!buffer_append(out, str_slice(text, written, start), err) || !write_escape(out, c, err))
            return false;
        written = at;
    }
    return (written == text.size || buffer_append(out, str_slice(text, written, text.size), err)) &&
           buffer_append(out, str_of("\""), err);
}

static bool write_number(buffer *out, double value, bool single, error *err)
{
    const decimal digits = isfinite(value) ? decimal_format(value, single) : (decimal){"null"};
    return buffer_append(out, str_of(digits.text), err);
}

bool json_write_double(buffer *out, double value, error *err)
{
    return write_number(out, value, false, err);
}

bool json_write_float(buffer *out, float value, error *err)
{
    return write_number(out, value, true, err);
}

static bool write_value(buffer *out, const json *value, error *err)
{
    if (value->type == JSON_STRING)
        return json_write_string(out, value->text, err);
    const bool object = value->type == JSON_OBJECT;
    if (!object && value->type != JSON_ARRAY)
        return buffer_append(out, value->text, err);
    bool ok = buffer_format(out, err, object ? "{" : "[");
    JSON_EACH (item, value)
        ok = ok && (item == value->items || buffer_format(out, err, ", ")) &&
             (object ? json_write_member : write_value)(out, item, err);
    return ok && buffer_format(out, err, object ? "}" : "]");
}

bool json_write_member(buffer *out, const json *member, error *err)
{
    return json_write_string(out, member->key, err) && buffer_format(out, err, ": ") &&
           write_value(out, member, err);
}
