#include "cli/eval/charts.h"

#include "calibrate/threshold.h"

void chart_scores(report *r, const char *name, const char *title, pair_scores scores)
{
    const chart_sample samples[] = {{"originals", scores.originals, scores.count},
                                    {"attacked", scores.perturbed, scores.count}};
    report_histograms(r, (chart_frame){name, title, "Score", .y_label = "Share of texts"}, samples,
                      2);
}

/* A point for each distinct score. */
static chart_series roc_of(report *r, pair_scores s)
{
    chart_point *points =
        arena_alloc(&r->memory, 2 * s.count + 1, sizeof *points, &r->text.failure);
    if (!points || s.count == 0)
        return (chart_series){.name = s.name};
    const sorted_scores clean = scores_sort(s.originals, s.count);
    const sorted_scores attacked = scores_sort(s.perturbed, s.count);
    size_t count = 0;
    points[count++] = (chart_point){};
    for (size_t alarms = 0, caught = 0; alarms < s.count || caught < s.count;) {
        const double next = fmin(alarms < s.count ? clean.values[alarms] : INFINITY,
                                 caught < s.count ? attacked.values[caught] : INFINITY);
        alarms = scores_below(clean, nextafter(next, INFINITY));
        caught = scores_below(attacked, nextafter(next, INFINITY));
        points[count++] =
            (chart_point){.x = count_ratio(alarms, s.count), .y = count_ratio(caught, s.count)};
    }
    return (chart_series){s.name, points, count};
}

void chart_roc(report *r, const char *name, const char *title, const pair_scores *detectors,
               size_t count)
{
    chart_series *curves = arena_alloc(&r->memory, count, sizeof *curves, &r->text.failure);
    for (size_t i = 0; curves && i < count; i++)
        curves[i] = roc_of(r, detectors[i]);
    if (curves)
        report_lines(r, (chart_frame){name, title, "Originals flagged", "Attacks flagged", 0, 1},
                     curves, count);
}

void chart_mask_rates(report *r, const chart_series *curves, size_t count)
{
    report_lines(r,
                 (chart_frame){"mask-rate", "Accuracy by masking rate, over three runs",
                               "Share of words masked", .y_label = "Accuracy, in sample"},
                 curves, count);
}
