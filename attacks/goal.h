/* What an attack wants of a victim's answer, and how near an answer comes to it. */
#pragma once

#include "models/victim.h"

/* A detector that a success has to pass. Its score runs from 0, suspicious, to 1. */
typedef struct {
    bool (*inspect)(void *context, const edit *text, float *score, bool *passes, error *err);
    void *context;
} attack_guard;

/* A zeroed goal is any wrong label. */
typedef struct {
    bool targeted;
    int target;
    float min_confidence;
    attack_guard guard; /* none if `inspect` is nullptr */
} attack_goal;

typedef struct {
    int label;
    float confidence; /* that label's probability */
    float score;      /* from 0 to 1, and higher nearer the goal */
    bool fools;       /* the answer is the one wanted, and confident enough */
} appraisal;

/* `probabilities` is room for as many as there are logits. A negative `truth` gives no score. */
appraisal goal_appraise(const attack_goal *g, const victim *v, int truth, const float *logits,
                        float *probabilities);

/* No answer with a lower score fools. */
float goal_least_score(const attack_goal *g, const victim *v);

/* Whether a text that got `label` needs no attack. */
bool goal_is_moot(const attack_goal *g, int truth, int label);
