/* Evaluating a detector from its scores, by the MLMD paper's protocol and by a held-out one. */
#pragma once

#include <stdint.h>

#include "base/str.h"
#include "eval/metrics.h"

enum { EVAL_FOLDS = 5 };

/* Equal for equal texts, whatever whitespace surrounds them. What shares an origin is never split
 * between choosing a threshold and testing it, and counts once towards an interval's width. */
uint64_t origin_of(str original);

/* A successful attack. */
typedef struct {
    uint64_t origin;
    double original, perturbed; /* scores */
} scored_pair;

typedef struct {
    uint64_t origin;
    double score;
} scored_text;

typedef struct {
    const scored_pair *pairs;
    size_t pair_count;
    const scored_text *clean; /* unfiltered: also texts that were misclassified or never fooled */
    size_t clean_count;
} eval_sample;

/* A figure that the sample cannot support is NAN. */
typedef struct {
    size_t origins; /* distinct ones among the pairs */
    double auroc;
    interval auroc_interval;
    double tpr_at_1_fpr, tpr_at_5_fpr; /* points of the pairs' ROC curve */

    /* The paper's best case: each figure at the threshold that is best for it on these pairs. */
    struct {
        double accuracy, accuracy_threshold;
        double f1, f1_threshold;
    } in_sample;

    /* Each of EVAL_FOLDS folds is judged at the threshold of best accuracy on the others. It takes
     * at least that many origins. */
    struct {
        double accuracy, f1;
        interval accuracy_interval;
        double clean_fpr; /* the share of `clean` that those thresholds flag */
    } held_out;
} evaluation;

/* No score may be NaN. `seed` deals the folds; the order of the sample does not matter. */
bool evaluate(const eval_sample *sample, uint64_t seed, evaluation *out, error *err);
