#include "cli/page.h"

#include <stdarg.h>
#include <stdio.h>
#include <utf8proc.h>

#include "base/utf8.h"
#include "io/json_write.h"

enum { WRAP_COLUMNS = 80 };

bool page_check(const page *p, error *err)
{
    if (p->failure.kind != ERROR_NONE)
        *err = p->failure;
    return p->failure.kind == ERROR_NONE;
}

void page_free(page *p)
{
    array_free(&p->text);
}

static void append(page *p, str bytes)
{
    buffer_append(&p->text, bytes, &p->failure);
}

void put(page *p, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    buffer_vformat(&p->text, &p->failure, format, args);
    va_end(args);
}

spelling spell_out(int32_t c)
{
    spelling s;
    if (c == '\n' || c == '\r' || c == '\t')
        snprintf(s.text, sizeof s.text, "\\%c", c == '\n' ? 'n' : c == '\r' ? 'r' : 't');
    else
        snprintf(s.text, sizeof s.text,
                 c < 0x80      ? "\\x%02x"
                 : c <= 0xFFFF ? "\\u%04x"
                               : "\\U%08x",
                 (unsigned)c);
    return s;
}

size_t put_safe(page *p, str text)
{
    size_t columns = 0;
    for (size_t at = 0; at < text.size;) {
        const int32_t c = utf8_next(text, &at);
        if (is_display_control(c)) {
            const spelling spelt = spell_out(c);
            append(p, str_of(spelt.text));
            columns += strlen(spelt.text);
        } else {
            utf8_append(&p->text, c, &p->failure);
            columns += (size_t)utf8proc_charwidth(c);
        }
    }
    return columns;
}

/* Lasts until the next one. It does nothing on a page without colour. */
static void put_style(page *p, style s)
{
    static const char *const codes[] = {
        [STYLE_PLAIN] = "0", [STYLE_BOLD] = "1",   [STYLE_FAINT] = "2",
        [STYLE_GOOD] = "32", [STYLE_BAD] = "1;31", [STYLE_MARKED] = "1;4;31",
    };
    if (p->colour)
        put(p, "\033[%sm", codes[s]);
}

void put_cell(page *p, style s, const char *text, size_t columns)
{
    put_style(p, s);
    const size_t taken = put_safe(p, str_of(text));
    put_style(p, STYLE_PLAIN);
    if (taken < columns)
        put(p, "%*s", (int)(columns - taken), "");
}

void put_marked_word(page *p, str word)
{
    put_style(p, STYLE_MARKED);
    put(p, "%s", p->colour ? "" : "[[");
    put_safe(p, word);
    put(p, "%s", p->colour ? "" : "]]");
    put_style(p, STYLE_PLAIN);
}

void put_wrapped(page *p, const char *text, size_t column)
{
    for (size_t at = column; *text; text += *text != '\0') {
        const str word = {text, strcspn(text, " \n")};
        if (at > column && at + 1 + word.size > WRAP_COLUMNS) {
            put(p, "\n%*s", (int)column, "");
            at = column;
        } else if (at > column) {
            put(p, " ");
            at++;
        }
        append(p, word);
        at += word.size;
        text += word.size;
        if (*text == '\n') {
            put(p, "\n%*s", (int)column, "");
            at = column;
        }
    }
    put(p, "\n");
}

static void begin_value(page *p, const char *key)
{
    if (p->text.count > 0 && !strchr("{[\n", p->text.items[p->text.count - 1]))
        append(p, str_of(", "));
    if (key)
        put(p, "\"%s\": ", key);
}

void put_open(page *p, const char *key, char bracket)
{
    begin_value(p, key);
    append(p, (str){&bracket, 1});
}

void put_close(page *p, char bracket)
{
    append(p, (str){&bracket, 1});
}

void put_null(page *p, const char *key)
{
    begin_value(p, key);
    append(p, str_of("null"));
}

void put_bool(page *p, const char *key, bool value)
{
    begin_value(p, key);
    append(p, str_of(value ? "true" : "false"));
}

void put_integer(page *p, const char *key, uint64_t value)
{
    /* Without printf, which would take longer to write token ids than it takes to find them. */
    char digits[20];
    size_t first = sizeof digits;
    do
        digits[--first] = (char)('0' + value % 10);
    while ((value /= 10) > 0);
    begin_value(p, key);
    append(p, (str){digits + first, sizeof digits - first});
}

void put_number(page *p, const char *key, double value)
{
    begin_value(p, key);
    json_write_double(&p->text, value, &p->failure);
}

void put_float(page *p, const char *key, float value)
{
    begin_value(p, key);
    json_write_float(&p->text, value, &p->failure);
}

void put_floats(page *p, const char *key, const float *values, size_t count)
{
    put_open(p, key, '[');
    for (size_t i = 0; i < count; i++)
        put_float(p, nullptr, values[i]);
    put_close(p, ']');
}

void put_bytes(page *p, const char *key, str value)
{
    begin_value(p, key);
    json_write_string(&p->text, value, &p->failure);
}

void put_string(page *p, const char *key, const char *value)
{
    if (value)
        put_bytes(p, key, str_of(value));
    else
        put_null(p, key);
}
