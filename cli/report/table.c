/* A table's cells are kept until its end, when the widths of its columns are known. */
#include <ctype.h>
#include <math.h>

#include "base/numbers.h"
#include "cli/report/writing.h"

#define NO_FIGURE "-"

enum { LONGEST_UNBROKEN_CELL = 32 };

static void add_cell(report *r, const char *text, const char *aside)
{
    (void)array_push(&r->cells, ((table_cell){text, aside}), failure_of(r));
}

void report_table_begin(report *r, const char *heads)
{
    r->cells.count = 0;
    do {
        const size_t size = strcspn(heads, "|");
        add_cell(r, report_format(r, "%.*s", (int)size, heads), "");
        heads += size;
    } while (*heads++);
    r->columns = r->cells.count;
}

void report_cell(report *r, const char *format, ...)
{
    FORMATTED(text, r, format);
    add_cell(r, text, "");
}

/* What rounds to zero has no sign. */
static const char *format_figure(report *r, int decimals, double value)
{
    const char *text = isfinite(value) ? report_format(r, "%.*f", decimals, value) : NO_FIGURE;
    return str_starts_with(str_of(text), "-0") && !strpbrk(text, "123456789") ? text + 1 : text;
}

void report_figure(report *r, int decimals, double value)
{
    report_estimate(r, decimals, value, NAN, NAN);
}

void report_estimate(report *r, int decimals, double value, double low, double high)
{
    add_cell(r, format_figure(r, decimals, value),
             isfinite(value) && isfinite(low) && isfinite(high)
                 ? report_format(r, "(%s to %s)", format_figure(r, decimals, low),
                                 format_figure(r, decimals, high))
                 : "");
}

typedef struct {
    bool numeric;                   /* and so aligned on the right */
    size_t text_width, aside_width; /* the second includes a space before it */
} column_shape;

static bool looks_numeric(const char *text)
{
    text += *text == '-' || *text == '+';
    return *text == '\0' || isdigit((unsigned char)*text);
}

static size_t width_of(const char *text)
{
    return put_visible(nullptr, str_of(text));
}

/* A head may stand over the asides too. */
static column_shape measure_column(const report *r, size_t column)
{
    column_shape shape = {};
    size_t filled = 0, numbers = 0;
    for (size_t i = r->columns + column; i < r->cells.count; i += r->columns) {
        const table_cell c = r->cells.items[i];
        filled += *c.text != '\0';
        numbers += *c.text != '\0' && looks_numeric(c.text);
        shape.text_width = max_size(shape.text_width, width_of(c.text));
        shape.aside_width = max_size(shape.aside_width, *c.aside ? 1 + strlen(c.aside) : 0);
    }
    shape.numeric = 2 * numbers > filled || shape.aside_width > 0;
    const size_t head = width_of(r->cells.items[column].text);
    if (head > shape.text_width + shape.aside_width)
        shape.text_width = head - shape.aside_width;
    return shape;
}

/* Spaces are owed until something follows them, so that no line ends in one. */
static void put_padded(page *p, size_t *owed, const char *text, size_t width, bool on_right)
{
    const size_t spare = width - width_of(text);
    *owed += on_right ? spare : 0;
    if (*text) {
        put(p, "%*s", (int)*owed, "");
        put_visible(p, str_of(text));
        *owed = 0;
    }
    *owed += on_right ? 0 : spare;
}

static void put_text_row(report *r, const column_shape *shapes, size_t row)
{
    size_t owed = 0;
    for (size_t i = 0; i < r->columns; i++, owed += 2) {
        const table_cell c = r->cells.items[row * r->columns + i];
        const column_shape s = shapes[i];
        put_padded(&r->text, &owed, c.text, s.text_width + (row == 0 ? s.aside_width : 0),
                   s.numeric);
        if (row > 0)
            put_padded(&r->text, &owed, c.aside, s.aside_width, true);
    }
    put(&r->text, "\n");
}

static void put_html_row(report *r, const column_shape *shapes, size_t row)
{
    const char *tag = row == 0 ? "th" : "td";
    put(&r->html, "<tr>");
    for (size_t i = 0; i < r->columns; i++) {
        const table_cell c = r->cells.items[row * r->columns + i];
        const bool wraps = width_of(c.text) > LONGEST_UNBROKEN_CELL;
        put(&r->html, "<%s%s>", tag,
            shapes[i].numeric ? " class=\"number\""
            : wraps           ? " class=\"prose\""
                              : "");
        put_prose(&r->html, str_of(c.text));
        if (*c.aside)
            put(&r->html, " <small>%s</small>", c.aside);
        put(&r->html, "</%s>", tag);
    }
    put(&r->html, "</tr>\n");
}

void report_table_end(report *r)
{
    if (r->columns == 0 || r->cells.count == r->columns)
        return;
    for (size_t i = r->cells.count; i % r->columns != 0; i++)
        add_cell(r, "", "");
    column_shape *shapes = arena_alloc(&r->memory, r->columns, sizeof *shapes, failure_of(r));
    if (!shapes)
        return;
    for (size_t i = 0; i < r->columns; i++)
        shapes[i] = measure_column(r, i);

    begin_text_block(r);
    put(&r->html, "<div class=\"table\"><table>\n<thead>");
    for (size_t row = 0; row < r->cells.count / r->columns; row++) {
        put_text_row(r, shapes, row);
        put_html_row(r, shapes, row);
        if (row == 0)
            put(&r->html, "</thead>\n<tbody>\n");
    }
    put(&r->html, "</tbody>\n</table></div>\n");
}
