#include "attacks/screening.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "attacks/attacked_text.h"
#include "attacks/goal.h"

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

static double doubt_of(float score, float lowest)
{
    return fmin(LEAST_DOUBT + DOUBT_SLOPE * (log_odds(score) - log_odds(lowest)), MOST_DOUBT);
}

score_range screened_range(float score, float lowest)
{
    const double odds = log_odds(score), doubt = doubt_of(score, lowest);
    return (score_range){fmaxf(0, score_of(odds - doubt) - 2 * GRAIN),
                         score_of(odds + doubt) + GRAIN};
}

/* ---- The trial: a sentence without each of its words in turn ---- */

enum { TRIAL_WORDS = 12 };
static const char trial[] = "the new team made a good start, and their fans are happy";

/* Of the errors as shares of their doubts, the root mean square. DistilBERT's is 0.14. */
static constexpr double MOST_SHARE = 0.5;

/* Unless *label is known, it becomes the first answer. */
static bool score_trial(victim *v, precision p, int *label, float scores[TRIAL_WORDS], error *err)
{
    edit edits[TRIAL_WORDS];
    for (size_t i = 0, at = 0; i < TRIAL_WORDS; i++) {
        const span word = next_attackable_word(str_of(trial), &at);
        edits[i] = (edit){str_of(trial), word.start, word.end, str_of(""), nullptr};
    }
    const size_t outputs = victim_classifier(v)->outputs;
    float *logits = calloc(TRIAL_WORDS + 1, outputs * sizeof *logits);
    const bool ok = (logits || FAIL_MEMORY(err)) &&
                    victim_query(v, p, edits, TRIAL_WORDS, logits, nullptr, err);
    if (ok && *label < 0)
        *label = victim_label(v, logits);
    for (size_t i = 0; ok && i < TRIAL_WORDS; i++)
        scores[i] = goal_appraise(&(attack_goal){}, v, *label, logits + i * outputs,
                                  logits + TRIAL_WORDS * outputs)
                        .score;
    free(logits);
    return ok;
}

bool screening_suits(victim *v, bool *suits, error *err)
{
    float exact[TRIAL_WORDS], rough[TRIAL_WORDS], lowest = 1;
    int label = -1;
    if (!score_trial(v, PRECISION_FP32, &label, exact, err) ||
        !score_trial(v, PRECISION_INT8, &label, rough, err))
        return false;
    for (size_t i = 0; i < TRIAL_WORDS; i++)
        lowest = fminf(lowest, rough[i]);
    double squares = 0;
    for (size_t i = 0; i < TRIAL_WORDS; i++)
        squares += pow((log_odds(exact[i]) - log_odds(rough[i])) / doubt_of(rough[i], lowest), 2);
    *suits = sqrt(squares / TRIAL_WORDS) <= MOST_SHARE;
    return true;
}
