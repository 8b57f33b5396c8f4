#include "cli/report/writing.h"

#include <utf8proc.h>

#include "base/utf8.h"

/* Zero-width characters, fillers and variation selectors; and two that XML forbids. */
static bool is_hidden(int32_t c)
{
    const utf8proc_property_t *about = utf8proc_get_property(c);
    return is_display_control(c) || about->ignorable || about->category == UTF8PROC_CATEGORY_CF ||
           c == 0xFFFE || c == 0xFFFF;
}

static size_t put_character(page *p, int32_t c)
{
    if (!is_hidden(c)) {
        if (p)
            utf8_append(&p->text, c, &p->failure);
        return (size_t)utf8proc_charwidth(c);
    }
    const spelling spelt = spell_out(c);
    if (p)
        put(p, "%s", spelt.text);
    return strlen(spelt.text);
}

size_t put_visible(page *p, str text)
{
    size_t columns = 0;
    for (size_t at = 0; at < text.size;)
        columns += put_character(p, utf8_next(text, &at));
    return columns;
}

static void put_escaped(page *p, int32_t c)
{
    if (c == '&' || c == '<' || c == '>' || c == '"')
        put(p, "&#%d;", c);
    else
        put_character(p, c);
}

void put_markup(page *p, str text)
{
    for (size_t at = 0; at < text.size;)
        put_escaped(p, utf8_next(text, &at));
}

void put_prose(page *p, str text)
{
    for (size_t at = 0; at < text.size;) {
        const int32_t c = utf8_next(text, &at);
        if (is_hidden(c))
            put(p, "<code>%s</code>", spell_out(c).text);
        else
            put_escaped(p, c);
    }
}

const char *report_vformat(report *r, const char *format, va_list args)
{
    buffer text = {};
    const char *copy = buffer_vformat(&text, failure_of(r), format, args)
                           ? arena_copy(&r->memory, buffer_str(&text), failure_of(r))
                           : nullptr;
    array_free(&text);
    return copy ?: "";
}

const char *report_format(report *r, const char *format, ...)
{
    FORMATTED(text, r, format);
    return text;
}
