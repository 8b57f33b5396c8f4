/* Each sample becomes a series, with a point for each bin: its left edge, and its share. */
#include "base/numbers.h"
#include "cli/report/canvas.h"

typedef struct {
    double start, width;
    size_t count;
} binning;

/* So that 0.7 as a float, which is a little less, falls into the bin that starts at 0.7. */
static double bins_below(double value, double width)
{
    return floor(value / width + 1e-4);
}

/* Bins include their left edge. The last one also has its right, so that scores from 0 to 1 end at
 * 1, unless the values are whole: then each bin holds equally many whole numbers. */
static binning choose_bins(extent *all)
{
    const double wanted = fmin(fmax(4 * cbrt((double)all->count), 12), 40);
    const double width = round_step(all, (size_t)wanted), first = bins_below(all->least, width);
    const double end =
        all->fractional ? -bins_below(-all->most, width) : bins_below(all->most, width) + 1;
    const bool centred = !all->fractional && width == 1;
    return (binning){first * width - (centred ? 0.5 : 0), width, (size_t)(end - first)};
}

static chart_series share_out(report *r, const chart_sample *sample, binning bins)
{
    chart_point *points = arena_zalloc(&r->memory, bins.count, sizeof *points, failure_of(r));
    size_t total = 0;
    for (size_t i = 0; points && i < sample->count; i++)
        if (is_drawable(sample->values[i])) {
            const double bin = fmax(0, bins_below(sample->values[i] - bins.start, bins.width));
            points[min_size((size_t)bin, bins.count - 1)].y++;
            total++;
        }
    for (size_t i = 0; total > 0 && i < bins.count; i++) {
        points[i].x = bins.start + (double)i * bins.width;
        points[i].y /= (double)total;
    }
    return (chart_series){sample->name, points, total > 0 ? bins.count : 0};
}

/* Empty bins are passed over, and leave no line on the axis. */
static void put_outline(canvas *c, const chart_series *s, size_t index, double width)
{
    const double base = axis_place(&c->up, 0);
    begin_series(c, s->name, index, MARK_AREA);
    put(&c->svg, "<path class=\"bins\" d=\"");
    for (size_t i = 0; i < s->count; i++) {
        const chart_point p = s->points[i];
        if (p.y == 0)
            continue;
        if (i == 0 || s->points[i - 1].y == 0)
            put(&c->svg, "M%.1f %.1f", axis_place(&c->across, p.x), base);
        put(&c->svg, "V%.1fH%.1f", axis_place(&c->up, p.y), axis_place(&c->across, p.x + width));
        if (i + 1 == s->count || s->points[i + 1].y == 0)
            put(&c->svg, "V%.1f", base);
    }
    put(&c->svg, "\"/></g>\n");
}

void report_histograms(report *r, chart_frame frame, const chart_sample *samples, size_t count)
{
    extent all = {};
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < samples[i].count; j++)
            extent_add(&all, samples[i].values[j]);
    if (all.count == 0)
        return;
    chart_series *series = arena_alloc(&r->memory, count, sizeof *series, failure_of(r));
    if (!series)
        return;
    const binning bins = choose_bins(&all);
    for (size_t i = 0; i < count; i++)
        series[i] = share_out(r, &samples[i], bins);

    canvas c = canvas_begin(r, frame);
    draw_legend(&c, series, count, MARK_AREA);
    all.least = bins.start;
    all.most = bins.start + (double)bins.count * bins.width;
    c.across = axis_over(all, 7, false);
    c.up = value_axis(frame, series, count, true);
    draw_plane(&c);
    for (size_t i = 0; i < count; i++)
        if (has_values(&series[i]))
            put_outline(&c, &series[i], i, bins.width);
    canvas_end(&c);
}
