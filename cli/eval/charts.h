/* Charts of detectors' scores, for eval and for reproduce. */
#pragma once

#include "cli/report/report.h"

/* One detector's scores of some pairs. Drawing sorts them. */
typedef struct {
    const char *name;
    double *originals, *perturbed;
    size_t count;
} pair_scores;

/* `name` is the chart's, as in a chart_frame. */
void chart_scores(report *r, const char *name, const char *title, pair_scores scores);
void chart_roc(report *r, const char *name, const char *title, const pair_scores *detectors,
               size_t count);
void chart_mask_rates(report *r, const chart_series *curves, size_t count);
