/* How well scores part adversarial from clean texts. Low is suspicious, and adversarial is the
 * positive class. A figure that the sample cannot support is NAN. */
#pragma once

#include "calibrate/threshold.h"

/* The share of `scores` that lie below `score`, a tie counting half. */
double share_below(sorted_scores scores, double score);

/* The chance that an adversarial text scores below a clean one, a tie counting half. */
double auroc(sorted_scores clean, sorted_scores adversarial);

/* The share of adversarial texts flagged by the highest threshold that flags at most `fpr` of the
 * clean ones. NAN with fewer than 1 / fpr clean texts. */
double detection_rate(sorted_scores clean, sorted_scores adversarial, double fpr);

static constexpr double Z_95 = 1.959963984540054;

typedef struct {
    double low, high;
} interval;

/* A 95% interval for a mean of values in [0, 1], from the variance of that mean and the number of
 * independent samples behind it. It stays within [0, 1], and keeps a width at either end. */
interval interval_95(double mean, double variance, size_t samples);
