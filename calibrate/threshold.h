/* Choosing a threshold from scores. A text is flagged as adversarial iff its score < threshold. */
#pragma once

#include <math.h>
#include <stddef.h>

#include "base/error.h"

/* In ascending order, none NaN. */
typedef struct {
    const double *values;
    size_t count;
} sorted_scores;

/* Sorts in place, and returns a view of `scores`. */
sorted_scores scores_sort(double *scores, size_t count);

/* How many of them a threshold flags. */
size_t scores_below(sorted_scores scores, double threshold);

/* Fails with ERROR_USAGE unless 0 < fpr < 1, and with ERROR_INPUT, saying how many are needed, if
 * `texts` are too few for that rate to allow one false alarm. Worth asking before scoring them. */
bool fpr_check(double fpr, size_t texts, error *err);

/* The highest threshold that flags at most `fpr` of the clean scores. Fails as fpr_check does. */
bool threshold_for_fpr(sorted_scores clean, double fpr, double *threshold, error *err);

/* What a threshold does to a sample. Adversarial is the positive class. */
typedef struct {
    size_t caught, missed;       /* adversarial texts */
    size_t false_alarms, passed; /* clean texts */
} confusion;

confusion confusion_at(sorted_scores clean, sorted_scores adversarial, double threshold);

/* NAN if `whole` is 0, as are the two figures below. */
static inline double count_ratio(size_t part, size_t whole)
{
    return whole > 0 ? (double)part / (double)whole : NAN;
}

double confusion_accuracy(confusion c);
double confusion_f1(confusion c);

/* As in the MLMD paper's code: the observed score at which `merit` (confusion_accuracy or
 * confusion_f1) is best, and the largest of those that tie. NAN if there is none. */
double best_threshold(sorted_scores clean, sorted_scores adversarial, double (*merit)(confusion));
