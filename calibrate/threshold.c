#include "calibrate/threshold.h"

#include <stdlib.h>

static int compare_scores(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

sorted_scores scores_sort(double *scores, size_t count)
{
    if (count > 0)
        qsort(scores, count, sizeof *scores, compare_scores);
    return (sorted_scores){scores, count};
}

size_t scores_below(sorted_scores scores, double threshold)
{
    size_t low = 0, high = scores.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (scores.values[middle] < threshold)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* floor(fpr * texts), but settled by division: 0.29 * 100 comes out just under 29. */
static size_t alarms_allowed(double fpr, size_t texts)
{
    const double nearest = round(fpr * (double)texts);
    return (size_t)nearest - (nearest > 0 && nearest / (double)texts > fpr);
}

bool fpr_check(double fpr, size_t texts, error *err)
{
    if (!(fpr > 0 && fpr < 1))
        return FAIL(
            err, ERROR_USAGE,
            "the false-positive rate is %g, expected a fraction between 0 and 1, as in 0.05", fpr);
    if (alarms_allowed(fpr, texts) > 0)
        return true;
    const double nearest = round(1 / fpr);
    return FAIL(err, ERROR_INPUT,
                "a false-positive rate of %g takes at least %.0f clean texts, found %zu", fpr,
                nearest + (1 / nearest > fpr), texts);
}

bool threshold_for_fpr(sorted_scores clean, double fpr, double *threshold, error *err)
{
    if (!fpr_check(fpr, clean.count, err))
        return false;
    *threshold = clean.values[alarms_allowed(fpr, clean.count)];
    return true;
}

confusion confusion_at(sorted_scores clean, sorted_scores adversarial, double threshold)
{
    const size_t caught = scores_below(adversarial, threshold);
    const size_t false_alarms = scores_below(clean, threshold);
    return (confusion){caught, adversarial.count - caught, false_alarms,
                       clean.count - false_alarms};
}

double confusion_accuracy(confusion c)
{
    return count_ratio(c.caught + c.passed, c.caught + c.passed + c.missed + c.false_alarms);
}

double confusion_f1(confusion c)
{
    return count_ratio(2 * c.caught, 2 * c.caught + c.missed + c.false_alarms);
}

double best_threshold(sorted_scores clean, sorted_scores adversarial, double (*merit)(confusion))
{
    double best = NAN, best_merit = -INFINITY;
    for (size_t i = 0; i < clean.count + adversarial.count; i++) {
        const double score =
            i < clean.count ? clean.values[i] : adversarial.values[i - clean.count];
        const double value = merit(confusion_at(clean, adversarial, score));
        if (value > best_merit || (value == best_merit && score > best)) {
            best = score;
            best_merit = value;
        }
    }
    return best;
}
