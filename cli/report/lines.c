/* Lines through points, over bands for their intervals. */
#include "base/numbers.h"
#include "cli/report/canvas.h"

enum { MOST_MARKERS = 30 };

/* The band of a lone point is given a width. */
static void put_band(canvas *c, const chart_point *points, size_t count)
{
    put(&c->svg, "<path class=\"interval\" stroke=\"none\" fill-opacity=\"0.18\" d=\"M");
    for (size_t i = 0; i < 2 * count; i++) {
        const chart_point p = points[min_size(i, 2 * count - 1 - i)];
        const double x = axis_place(&c->across, p.x);
        const double y = axis_place(&c->up, i < count ? p.high : p.low);
        if (count == 1)
            put(&c->svg, "%.1f %.1f %.1f %.1f ", x + (i ? 4 : -4), y, x + (i ? -4 : 4), y);
        else
            put(&c->svg, "%.1f %.1f ", x, y);
    }
    put(&c->svg, "Z\"/>\n");
}

static void put_bands(canvas *c, const chart_series *s)
{
    for (size_t first = 0, end; first < s->count; first = end + 1) {
        for (end = first; end < s->count && has_interval(s->points[end]);)
            end++;
        if (end > first)
            put_band(c, s->points + first, end - first);
    }
}

/* It breaks where a point is missing, and passes over points too close to be told apart. */
static void put_line(canvas *c, const chart_series *s)
{
    put(&c->svg, "<path class=\"line\" fill=\"none\" d=\"");
    double last_x = 0, last_y = 0;
    for (size_t i = 0; i < s->count; i++) {
        if (!is_drawn(s->points[i]))
            continue;
        const double x = axis_place(&c->across, s->points[i].x);
        const double y = axis_place(&c->up, s->points[i].y);
        const bool joined = i > 0 && is_drawn(s->points[i - 1]);
        if (joined && hypot(x - last_x, y - last_y) < 0.25)
            continue;
        put(&c->svg, "%c%.1f %.1f", joined ? 'L' : 'M', x, y);
        last_x = x;
        last_y = y;
    }
    put(&c->svg, "\"/>\n");
}

static bool stands_alone(const chart_series *s, size_t i)
{
    return (i == 0 || !is_drawn(s->points[i - 1])) &&
           (i + 1 == s->count || !is_drawn(s->points[i + 1]));
}

static void put_series(canvas *c, const chart_series *s, size_t index, mark_kind kind)
{
    begin_series(c, s->name, index, kind);
    put_bands(c, s);
    put_line(c, s);
    for (size_t i = 0; i < s->count; i++)
        if (is_drawn(s->points[i]) && (kind == MARK_POINTS || stands_alone(s, i)))
            put_marker(c, index, axis_place(&c->across, s->points[i].x),
                       axis_place(&c->up, s->points[i].y));
    put(&c->svg, "</g>\n");
}

void report_lines(report *r, chart_frame frame, const chart_series *series, size_t count)
{
    extent xs = {};
    mark_kind kind = MARK_POINTS;
    for (size_t i = 0; i < count; i++) {
        if (series[i].count > MOST_MARKERS)
            kind = MARK_LINE;
        for (size_t j = 0; j < series[i].count; j++)
            if (is_drawn(series[i].points[j]))
                extent_add(&xs, series[i].points[j].x);
    }
    if (xs.count == 0)
        return;

    canvas c = canvas_begin(r, frame);
    draw_legend(&c, series, count, kind);
    c.across = axis_over(xs, 7, false);
    c.up = value_axis(frame, series, count, false);
    draw_plane(&c);
    for (size_t i = 0; i < count; i++)
        if (has_values(&series[i]))
            put_series(&c, &series[i], i, kind);
    canvas_end(&c);
}
