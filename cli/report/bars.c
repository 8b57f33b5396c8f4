/* Bars that lie on their side, in a group for each category, each with its value written out. */
#include <stdio.h>

#include "base/numbers.h"
#include "cli/report/canvas.h"

enum { BAR_PITCH = 15, BAR_THICKNESS = 11, GROUP_GAP = 10, MOST_NAME_COLUMNS = 16 };

typedef struct {
    char text[24];
} value_label;

/* To a thousandth of the axis. A missing bar gets a dash, which tells it from one of zero. */
static value_label label_of(const axis *a, double value)
{
    value_label label = {"-"};
    const int decimals = (int)fmax(0, 3 - round(log10(a->most - a->least)));
    if (fabs(value) < 1e9 && decimals < 9)
        snprintf(label.text, sizeof label.text, "%.*f", decimals, value);
    else if (is_drawable(value))
        snprintf(label.text, sizeof label.text, "%.2e", value);
    return label;
}

static chart_point point_in(const chart_series *s, size_t category)
{
    for (size_t i = 0; i < s->count; i++)
        if (s->points[i].x == (double)category)
            return s->points[i];
    return (chart_point){.y = NAN};
}

static void put_bar(canvas *c, const chart_series *s, size_t index, chart_point p, double middle)
{
    const axis *a = &c->across;
    const double base = axis_place(a, 0);
    double reach = base;
    if (is_drawable(p.y)) {
        const double tip = axis_place(a, p.y);
        begin_series(c, s->name, index, MARK_BAR);
        put(&c->svg, "<path class=\"bar\" d=\"M%.1f %.1fH%.1fv%dH%.1fZ\"/></g>\n", base,
            middle - BAR_THICKNESS / 2.0, tip, BAR_THICKNESS, base);
        reach = fmax(reach, tip);
    }
    if (has_interval(p)) {
        put(&c->svg,
            "<path class=\"interval\" stroke=\"currentColor\" fill=\"none\" "
            "d=\"M%.1f %.1fv6m0-3H%.1fm0-3v6\"/>\n",
            axis_place(a, p.low), middle - 3, axis_place(a, p.high));
        reach = fmax(reach, axis_place(a, p.high));
    }
    put(&c->svg, "<text class=\"value\" x=\"%.1f\" y=\"%.1f\" font-size=\"12\">%s</text>\n",
        reach + 5, middle + 4, label_of(a, p.y).text);
}

static double group_height(const char *name, double name_width, size_t bars)
{
    return fmax(put_lines(nullptr, name, "end", 0, 0, name_width), (double)bars * BAR_PITCH) +
           GROUP_GAP;
}

void report_bars(report *r, chart_frame frame, const chart_series *series, size_t count,
                 const char *const *categories, size_t category_count)
{
    size_t bars = 0, columns = 0;
    for (size_t i = 0; i < count; i++)
        bars += has_values(&series[i]);
    for (size_t i = 0; i < category_count; i++)
        columns = max_size(columns, put_visible(nullptr, str_of(categories[i])));
    if (bars == 0 || category_count == 0)
        return;
    const double name_width = CHARACTER_WIDTH * (double)min_size(columns, MOST_NAME_COLUMNS);

    canvas c = canvas_begin(r, frame);
    draw_legend(&c, series, count, MARK_BAR);
    draw_note(&c, frame.x_label);
    double top = c.bottom += 4;
    for (size_t i = 0; i < category_count; i++)
        c.bottom += group_height(categories[i], name_width, bars);
    c.across = value_axis(frame, series, count, true);
    const size_t value_columns = strlen(label_of(&c.across, c.across.most).text);
    draw_across(&c, frame.y_label, CHART_MARGIN + name_width + 8,
                CHART_WIDTH - CHART_MARGIN - 5 - CHARACTER_WIDTH * (double)value_columns, top);

    for (size_t i = 0; i < category_count; i++) {
        const double height = group_height(categories[i], name_width, bars);
        const double name_height = put_lines(nullptr, categories[i], "end", 0, 0, name_width);
        put_lines(&c.svg, categories[i], "end", CHART_MARGIN + name_width,
                  top + (height - name_height) / 2, name_width);
        double middle = top + (height - (double)(bars - 1) * BAR_PITCH) / 2;
        for (size_t j = 0; j < count; j++)
            if (has_values(&series[j])) {
                put_bar(&c, &series[j], j, point_in(&series[j], i), middle);
                middle += BAR_PITCH;
            }
        top += height;
    }
    canvas_end(&c);
}
