#include "attacks/goal.h"

#include <math.h>

/* Where one sigmoid output decides, its probability is that of the label "yes". */
static float probability_of(const victim *v, const float *probabilities, int label)
{
    const int output = victim_deciding_output(v);
    if (output < 0)
        return probabilities[label];
    return label ? probabilities[output] : 1 - probabilities[output];
}

static float score_of(const attack_goal *g, const victim *v, int truth, const float *probabilities)
{
    if (g->targeted)
        return probability_of(v, probabilities, g->target);
    if (g->min_confidence == 0)
        return 1 - probability_of(v, probabilities, truth);

    /* What the true label loses has to gather in one other. */
    const size_t labels = victim_label_count(v);
    float rival = 0;
    for (int label = 0; label < (int)labels; label++)
        if (label != truth)
            rival = fmaxf(rival, probability_of(v, probabilities, label));
    return rival;
}

appraisal goal_appraise(const attack_goal *g, const victim *v, int truth, const float *logits,
                        float *probabilities)
{
    const int label = victim_label(v, logits);
    victim_probabilities(v, logits, probabilities);
    const float confidence = probability_of(v, probabilities, label);
    return (appraisal){
        .label = label,
        .confidence = confidence,
        .score = truth < 0 ? NAN : score_of(g, v, truth, probabilities),
        .fools =
            (g->targeted ? label == g->target : label != truth) && confidence >= g->min_confidence,
    };
}

float goal_least_score(const attack_goal *g, const victim *v)
{
    if (!g->targeted && g->min_confidence == 0)
        return 0.5f;
    return fmaxf(g->min_confidence, 1 / (float)victim_label_count(v));
}

bool goal_is_moot(const attack_goal *g, int truth, int label)
{
    return g->targeted ? label == g->target || truth == g->target : label != truth;
}
