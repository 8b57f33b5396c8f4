/* One chart in SVG, drawn from the top down: title, legend, axes, and then its marks. It is narrow,
 * so that its text can still be read when it is fitted to a phone. */
#pragma once

#include "cli/report/axis.h"
#include "cli/report/writing.h"

enum { CHART_WIDTH = 420, CHART_MARGIN = 10, LINE_HEIGHT = 16 };

/* A generous mean, since the reader's font is not known. */
static constexpr double CHARACTER_WIDTH = 7.4;

typedef struct {
    report *report;
    chart_frame frame;
    page svg;
    double bottom; /* of what has been drawn */
    axis across, up;
} canvas;

canvas canvas_begin(report *r, chart_frame frame);

/* Adds the chart to the report, and frees the canvas. */
void canvas_end(canvas *c);

/* Breaks `text` into lines of at most `width`, the first of which has its top at `top`, and returns
 * their height. With a nullptr page it only measures. */
double put_lines(page *p, const char *text, const char *anchor, double x, double top, double width);

/* Series differ in colour, and in their dashes and markers or their shade. */
typedef enum { MARK_LINE, MARK_POINTS, MARK_BAR, MARK_AREA } mark_kind;

/* Opens a group whose shapes take the look of a series. The caller closes it. `name`, which may
 * be nullptr, shows under the pointer. */
void begin_series(canvas *c, const char *name, size_t index, mark_kind kind);
void put_marker(canvas *c, size_t index, double x, double y);

static inline bool is_drawn(chart_point p)
{
    return is_drawable(p.x) && is_drawable(p.y);
}

bool has_values(const chart_series *s);
bool has_interval(chart_point p);

/* Of the series that have values. A chart of one series needs none. */
void draw_legend(canvas *c, const chart_series *series, size_t count, mark_kind kind);

/* Text on lines of its own. */
void draw_note(canvas *c, const char *text);

/* Within the frame's bounds if it has any, and else around the points and their intervals. */
axis value_axis(chart_frame frame, const chart_series *series, size_t count, bool with_zero);

/* The axis `across`, from `left` to `right`, with its grid from `top` to the canvas's bottom. */
void draw_across(canvas *c, const char *label, double left, double right, double top);

/* Both axes, once they are chosen. */
void draw_plane(canvas *c);
