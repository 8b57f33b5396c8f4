#include "attacks/screening.h"

#include <float.h>
#include <math.h>

/* In log-odds. A victim that is as sure as it gets hardly reacts to anything, rounding included,
 * so the doubt grows with the distance from there. These cover about 99% of DistilBERT's errors. */
static constexpr double LEAST_DOUBT = 0.05;
static constexpr double DOUBT_SLOPE = 0.1;
static constexpr double MOST_DOUBT = 1;

/* A score is 1 - p in fp32, and has this grain. */
static constexpr float GRAIN = 2 * FLT_EPSILON;

static double log_odds(float score)
{
    return log(((double)score + GRAIN) / (1 - (double)score + GRAIN));
}

static float score_of(double odds)
{
    return (float)(1 / (1 + exp(-odds)));
}

score_range screened_range(float score, float lowest)
{
    const double odds = log_odds(score);
    const double doubt = fmin(LEAST_DOUBT + DOUBT_SLOPE * (odds - log_odds(lowest)), MOST_DOUBT);
    return (score_range){fmaxf(0, score_of(odds - doubt) - 2 * GRAIN),
                         score_of(odds + doubt) + GRAIN};
}
