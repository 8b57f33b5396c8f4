#include "eval/metrics.h"

double share_below(sorted_scores scores, double score)
{
    const size_t below = scores_below(scores, score);
    const size_t at_most = scores_below(scores, nextafter(score, INFINITY));
    return count_ratio(below + at_most, 2 * scores.count);
}

double auroc(sorted_scores clean, sorted_scores adversarial)
{
    double sum = 0;
    for (size_t i = 0; i < clean.count; i++)
        sum += share_below(adversarial, clean.values[i]);
    return clean.count > 0 ? sum / (double)clean.count : NAN;
}

double detection_rate(sorted_scores clean, sorted_scores adversarial, double fpr)
{
    double threshold;
    error too_few;
    if (!threshold_for_fpr(clean, fpr, &threshold, &too_few))
        return NAN;
    return count_ratio(scores_below(adversarial, threshold), adversarial.count);
}

/* Wilson's interval, for as many coin flips as would have that variance. A variance estimated near
 * either end is too hopeful, so a sample counts for two flips at most: one for each text. */
interval interval_95(double mean, double variance, size_t samples)
{
    if (samples < 2 || isnan(mean))
        return (interval){NAN, NAN};
    const double spread = mean * (1 - mean);
    const double flips =
        spread > 0 && variance > 0 ? fmin(spread / variance, 2 * (double)samples) : (double)samples;
    const double pull = Z_95 * Z_95 / flips;
    const double centre = (mean + pull / 2) / (1 + pull);
    const double reach = sqrt(pull * spread + pull * pull / 4) / (1 + pull);
    return (interval){mean > 0 ? centre - reach : 0, mean < 1 ? centre + reach : 1};
}
