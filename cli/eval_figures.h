/* What eval learns about one detector, and how it is shown. */
#pragma once

#include "cli/eval_corpus.h"
#include "cli/page.h"
#include "eval/protocol.h"

typedef struct {
    double score;
    int repaired_label; /* the fills' answer, which counts if the text is flagged */
} text_score;

/* What one threshold does. */
typedef struct {
    double threshold;
    double accuracy, f1, tpr; /* on the pairs */
    double clean_fpr;         /* on the unfiltered clean texts */
    double repair_accuracy;   /* the share of attacked texts that get their true label back */
} operating_point;

/* A figure that the sample cannot support is NAN. */
typedef struct {
    const char *detector;
    char precision[8];
    double threshold;   /* the one that detect would use, or NAN */
    text_score *scores; /* one for each of the corpus's chosen texts */
    double seconds;     /* that scoring them took */

    evaluation evaluation;
    operating_point at_threshold;
    double in_sample_repair_accuracy;
} trial;

/* Works out the figures from the scores. */
bool trial_evaluate(trial *t, const eval_corpus *c, uint64_t seed, error *err);

void put_trial_readable(page *p, const trial *t, const eval_corpus *c);

/* Members of a JSON object. */
void put_trial_json(page *p, const trial *t, const eval_corpus *c);
void put_trial_scores(page *p, const trial *t, const eval_corpus *c);
