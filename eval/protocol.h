/* Evaluating a detector from its scores, by the MLMD paper's protocol and by a held-out one. */
#pragma once

#include <stdint.h>

#include "base/str.h"
#include "eval/metrics.h"

enum { EVAL_FOLDS = 5 };

/* Equal for equal texts, whatever whitespace surrounds them. What shares an origin is never split
 * between choosing a threshold and testing it, and counts once towards an interval's width. */
uint64_t origin_of(str original);

/* For what must be learned before there are scores. */
size_t fold_by_origin(uint64_t origin, uint64_t seed);

/* A successful attack. */
typedef struct {
    uint64_t origin;
    double original, perturbed; /* scores */
    bool repairable;            /* if it is flagged, it gets its true label back */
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
    double threshold; /* if not 0, the scores are held out already, and all folds are cut here */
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
        interval clean_fpr_interval;
        double repair_accuracy;
    } held_out;
} evaluation;

/* No score may be NaN. `seed` deals the folds; the order of the sample does not matter. */
bool evaluate(const eval_sample *sample, uint64_t seed, evaluation *out, error *err);

typedef struct {
    double value, standard_error;
} difference;

typedef struct {
    difference auroc, accuracy; /* the second held out */
} lead;

/* The first's figures less the second's, for two detectors' scores of the same pairs. All is NAN
 * with fewer than LEAST_ORIGINS_TO_COMPARE origins. */
enum { LEAST_ORIGINS_TO_COMPARE = 20 };
bool evaluate_lead(const eval_sample *first, const eval_sample *second, uint64_t seed, lead *out,
                   error *err);

static inline interval difference_interval(difference d)
{
    return (interval){d.value - Z_95 * d.standard_error, d.value + Z_95 * d.standard_error};
}
