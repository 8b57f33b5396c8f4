#include "cli/report/canvas.h"

#include <ctype.h>

#include "base/numbers.h"
#include "base/utf8.h"

enum { PLANE_HEIGHT = 210, KEY_WIDTH = 26, INNER_WIDTH = CHART_WIDTH - 2 * CHART_MARGIN };

/* ---- Text ---- */

/* Where the line that begins at `start` ends: at a space, unless one word fills it. */
static size_t line_end(str text, size_t start, size_t columns)
{
    size_t end = start, space = start;
    for (size_t at = start, taken = 0; at < text.size; end = at) {
        if (utf8_next(text, &at) == ' ')
            space = end;
        taken += put_visible(nullptr, str_slice(text, end, at));
        if (taken > columns && end > start)
            return space > start ? space : end;
    }
    return end;
}

double put_lines(page *p, const char *text, const char *anchor, double x, double top, double width)
{
    const str all = str_of(text ?: "");
    double height = 0;
    for (size_t start = 0; start < all.size;) {
        const size_t end = line_end(all, start, (size_t)(width / CHARACTER_WIDTH + 0.01));
        height += LINE_HEIGHT;
        if (p) {
            put(p, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">", x, top + height - 4, anchor);
            put_markup(p, str_slice(all, start, end));
            put(p, "</text>\n");
        }
        start = end + (all.data[end] == ' ');
    }
    return height;
}

/* ---- The document ---- */

canvas canvas_begin(report *r, chart_frame frame)
{
    canvas c = {r, frame, .bottom = CHART_MARGIN};
    put(&c.svg, "<g font-size=\"14\" font-weight=\"600\">");
    c.bottom +=
        put_lines(&c.svg, frame.title, "start", CHART_MARGIN, c.bottom, 0.9 * INNER_WIDTH) + 6;
    put(&c.svg, "</g>\n");
    return c;
}

static void put_svg(page *p, const canvas *c, const char *backdrop)
{
    const double height = ceil(c->bottom + CHART_MARGIN);
    put(p,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %.0f\" width=\"%d\" "
        "height=\"%.0f\" role=\"img\" color=\"#1f2328\" fill=\"currentColor\" font-size=\"13\" "
        "font-family=\"system-ui, Helvetica, Arial, sans-serif\">\n<title>",
        CHART_WIDTH, height, CHART_WIDTH, height);
    put_markup(p, str_of(c->frame.title ?: ""));
    put(p, "</title>\n%s%s</svg>\n", backdrop, buffer_str(&c->svg.text).data);
}

/* It takes the place of an earlier one of its name. */
static void add_plot(report *r, plot_file plot)
{
    for (size_t i = 0; i < r->plots.count; i++)
        if (strcmp(r->plots.items[i].name, plot.name) == 0) {
            r->plots.items[i] = plot;
            return;
        }
    (void)array_push(&r->plots, plot, failure_of(r));
}

/* A file brings its own background, as the page that shows it may not be of the reader's scheme. */
static void keep_as_file(const canvas *c)
{
    report *r = c->report;
    page file = {};
    put_svg(
        &file, c,
        "<style>@media(prefers-color-scheme:dark){svg{color:#e6edf3}#paper{fill:#0d1117}}"
        "</style>\n<rect id=\"paper\" width=\"100%\" height=\"100%\" rx=\"6\" fill=\"#fff\"/>\n");
    char *name = arena_format(&r->memory, failure_of(r), "%s.svg", c->frame.name);
    if (name && page_check(&file, failure_of(r))) {
        for (size_t i = 0; c->frame.name[i]; i++)
            if (!isalnum((unsigned char)name[i]) && name[i] != '_')
                name[i] = '-';
        add_plot(r, (plot_file){name, report_format(r, "%s", file.text.items)});
    }
    page_free(&file);
}

void canvas_end(canvas *c)
{
    if (page_check(&c->svg, failure_of(c->report))) {
        put_svg(&c->report->html, c, "");
        keep_as_file(c);
    }
    page_free(&c->svg);
}

/* ---- Series ---- */

/* Okabe and Ito's, for colour-blind readers, with a grey for their black and without their yellow:
 * these show on both a light and a dark page. */
static const char *const colours[] = {"#0072b2", "#e69f00", "#009e73", "#cc79a7",
                                      "#56b4e9", "#d55e00", "#8c8c8c"};

void begin_series(canvas *c, const char *name, size_t index, mark_kind kind)
{
    static const char *const dashes[] = {"none", "7 3", "2 3", "9 3 2 3"};
    const char *colour = colours[index % COUNT_OF(colours)];
    const bool pale = kind == MARK_AREA || (kind == MARK_BAR && index / COUNT_OF(colours) % 2);
    put(&c->svg,
        "<g fill=\"%s\" fill-opacity=\"%s\" stroke=\"%s\" stroke-width=\"%s\" "
        "stroke-dasharray=\"%s\" stroke-linejoin=\"round\">",
        colour, pale ? "0.3" : "1", colour,
        kind == MARK_BAR    ? "1"
        : kind == MARK_AREA ? "1.5"
                            : "2",
        dashes[kind == MARK_BAR ? 0 : index % COUNT_OF(dashes)]);
    if (name) {
        put(&c->svg, "<title>");
        put_markup(&c->svg, str_of(name));
        put(&c->svg, "</title>\n");
    }
}

void put_marker(canvas *c, size_t index, double x, double y)
{
    static const char *const shapes[] = {
        "m-3.6 0a3.6 3.6 0 1 0 7.2 0a3.6 3.6 0 1 0-7.2 0", /* circle */
        "m-3.2-3.2h6.4v6.4h-6.4z",                         /* square */
        "m0-5l4.5 8h-9z",                                  /* triangle */
        "m0-4.8l4.8 4.8-4.8 4.8-4.8-4.8z",                 /* diamond */
        "m0 5l4.5-8h-9z",                                  /* triangle, point down */
    };
    put(&c->svg, "<path class=\"marker\" stroke=\"none\" d=\"M%.1f %.1f%s\"/>\n", x, y,
        shapes[index % COUNT_OF(shapes)]);
}

static void put_key(canvas *c, size_t index, mark_kind kind, double x, double y)
{
    begin_series(c, nullptr, index, kind);
    if (kind == MARK_BAR || kind == MARK_AREA)
        put(&c->svg, "<rect x=\"%.1f\" y=\"%.1f\" width=\"%d\" height=\"10\"/>", x, y - 5,
            KEY_WIDTH);
    else
        put(&c->svg, "<path d=\"M%.1f %.1fh%d\"/>", x, y, KEY_WIDTH);
    if (kind == MARK_POINTS)
        put_marker(c, index, x + KEY_WIDTH / 2.0, y);
    put(&c->svg, "</g>\n");
}

bool has_values(const chart_series *s)
{
    for (size_t i = 0; i < s->count; i++)
        if (is_drawn(s->points[i]))
            return true;
    return false;
}

bool has_interval(chart_point p)
{
    return is_drawn(p) && is_drawable(p.low) && is_drawable(p.high) && p.low < p.high;
}

void draw_legend(canvas *c, const chart_series *series, size_t count, mark_kind kind)
{
    const double indent = KEY_WIDTH + 5;
    double taken = INNER_WIDTH, top = 0; /* of the current line */
    for (size_t i = 0; count > 1 && i < count; i++) {
        if (!has_values(&series[i]))
            continue;
        const char *name = series[i].name;
        const double width = indent + CHARACTER_WIDTH * (double)put_visible(nullptr, str_of(name));
        if (taken + width > INNER_WIDTH) {
            taken = 0;
            top = c->bottom;
        }
        const double x = CHART_MARGIN + taken;
        put_key(c, i, kind, x, top + LINE_HEIGHT / 2.0);
        const double height =
            put_lines(&c->svg, name, "start", x + indent, top, INNER_WIDTH - indent);
        c->bottom = top + fmax(height, LINE_HEIGHT) + 3;
        taken += width + 18;
    }
}

/* ---- Axes ---- */

static void put_axis_label(canvas *c, const char *text, const char *anchor, double x, double width)
{
    put(&c->svg, "<g opacity=\"0.75\">");
    c->bottom += put_lines(&c->svg, text, anchor, x, c->bottom, width);
    put(&c->svg, "</g>\n");
}

void draw_note(canvas *c, const char *text)
{
    c->bottom += 4;
    put_axis_label(c, text, "start", CHART_MARGIN, INNER_WIDTH);
}

axis value_axis(chart_frame frame, const chart_series *series, size_t count, bool with_zero)
{
    const bool bounded = frame.y_least < frame.y_most;
    extent e = {.fractional = true};
    if (bounded) {
        extent_add(&e, frame.y_least);
        extent_add(&e, frame.y_most);
    } else if (with_zero) {
        extent_add(&e, 0);
    }
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < series[i].count; j++) {
            const chart_point p = series[i].points[j];
            if (is_drawn(p))
                extent_add(&e, p.y);
            if (!bounded && has_interval(p)) {
                extent_add(&e, p.low);
                extent_add(&e, p.high);
            }
        }
    return axis_over(e, 6, !bounded);
}

static void put_grid_line(canvas *c, double x, double y, char direction, double to)
{
    put(&c->svg, "<path stroke=\"currentColor\" opacity=\"0.16\" d=\"M%.1f %.1f%c%.1f\"/>", x, y,
        direction, to);
}

void draw_across(canvas *c, const char *label, double left, double right, double top)
{
    axis *a = &c->across;
    const double label_width = CHARACTER_WIDTH * (double)widest_label(a);
    a->start = fmax(left, label_width / 2);
    a->end = fmin(right, CHART_WIDTH - CHART_MARGIN - label_width / 2);
    const double spacing = (a->end - a->start) * a->step / (a->most - a->least);
    const size_t stride = (size_t)ceil((label_width + 6) / spacing); /* so that none overlap */
    tick t;
    for (size_t i = 0; axis_tick(a, i, &t); i++) {
        const double x = axis_place(a, t.value);
        put_grid_line(c, x, top, 'V', c->bottom + 4);
        if (i % stride == 0)
            put(&c->svg,
                "<text class=\"across\" x=\"%.1f\" y=\"%.1f\" text-anchor=\"middle\">%s</text>\n",
                x, c->bottom + LINE_HEIGHT + 2, t.label);
    }
    c->bottom += LINE_HEIGHT + 8;
    const double middle = (a->start + a->end) / 2;
    put_axis_label(c, label, "middle", middle,
                   2 * fmin(middle, CHART_WIDTH - middle) - 2 * CHART_MARGIN);
}

void draw_plane(canvas *c)
{
    draw_note(c, c->frame.y_label);
    c->up.end = c->bottom + 12;
    c->up.start = c->bottom = c->up.end + PLANE_HEIGHT;
    const double left = CHART_MARGIN + CHARACTER_WIDTH * (double)widest_label(&c->up) + 8;
    draw_across(c, c->frame.x_label, left, CHART_WIDTH, c->up.end);
    tick t;
    for (size_t i = 0; axis_tick(&c->up, i, &t); i++) {
        const double y = axis_place(&c->up, t.value);
        put_grid_line(c, left - 4, y, 'H', c->across.end);
        put(&c->svg,
            "<text class=\"up\" x=\"%.1f\" y=\"%.1f\" dy=\"4\" text-anchor=\"end\">%s</text>\n",
            left - 8, y, t.label);
    }
}
