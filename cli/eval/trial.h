/* What eval learns about one detector. A figure that the sample cannot support is NAN. */
#pragma once

#include "cli/eval/corpus.h"
#include "cli/shard.h"
#include "eval/protocol.h"

/* What all trials share. models.detector is the one on trial. */
typedef struct {
    const options *options;
    uint64_t seed;
    models models;
    eval_corpus corpus;
    arena memory;
} hearing;

typedef struct {
    double score;
    int repaired_label; /* the method's guess, which counts if the text is flagged */
} text_score;

/* What one threshold does. */
typedef struct {
    double threshold;
    double accuracy, f1, tpr; /* on the pairs */
    double clean_fpr;         /* on the unfiltered clean texts */
    double repair_accuracy;   /* the share of attacked texts that get their true label back */
} operating_point;

/* Of some of the pairs. */
typedef struct {
    size_t pairs;
    evaluation evaluation;
    operating_point in_sample, at_threshold, at_5_fpr; /* the last, of the unfiltered clean texts */
} figures;

/* A recipe's attacks on some originals, against the threshold that flags 5% of the clean texts. */
typedef struct {
    const char *recipe; /* nullptr unless it ran */
    size_t texts;
    size_t fooled, unnoticed;      /* by the recipe as it is; the second are among the first */
    size_t evaded;                 /* by the recipe that knows the detector: fooled and unnoticed */
    size_t queries, guard_queries; /* of that recipe */
} adaptive_outcome;

enum { MASK_RATE_STEPS = 10, MASK_RATE_RUNS = 3 };

/* Under the paper's protocol, over the runs. */
typedef struct {
    double rate, accuracy, lowest, highest, auroc;
} rate_point;

static constexpr double HIGH_CONFIDENCE = 0.9;

typedef struct {
    detector_choice choice;
    bool learns;        /* from the pairs, so each fold is scored by what the others taught it */
    double threshold;   /* the one that detect would use, or NAN */
    text_score *scores; /* one for each of the corpus's chosen texts; nullptr with too few pairs */
    double seconds;     /* of processor time, that scoring them took */
    char precision[8], mlm_precision[8];

    figures all, confident, *by_log;
    lead versus_first;
    /* [logs, logs]: accuracy on a column, as set up on a row; nullptr for one log */
    double *transfer;
    rate_point *mask_rates; /* [MASK_RATE_STEPS], or nullptr */
    adaptive_outcome adaptive;
} trial;

/* ---- scoring.c ---- */

enum { ANY_LOG = -1, ANY_FOLD = -1 };

/* Whether a pair is of that log and fold. */
bool pair_is_in(const hearing *h, const fooling_pair *pair, long log, long fold);

/* Teaches the detector the pairs of `log` outside `fold`. Sets *taught, or clears it if they are
 * too few. */
bool teach_outside(hearing *h, const trial *t, long log, long fold, bool *taught, error *err);

/* Scores the texts whose origin is in `fold`, into scores[chosen], and adds to *seconds. */
bool score_fold(hearing *h, long fold, text_score *scores, double *seconds, error *err);

/* Opens the trial's detector, and fills in all up to its figures. */
bool trial_score(hearing *h, trial *t, error *err);

/* Opens it as trial_score does, for a rank that only follows. */
bool trial_prepare(hearing *h, const trial *t, error *err);

/* In place of trial_score: works out the models' answers for a shard's part of the texts. */
bool trial_fill_cache(hearing *h, const trial *t, shard part, error *err);

/* ---- figures.c ---- */

/* Of any scores, on all pairs. */
bool evaluate_scores(hearing *h, const text_score *scores, evaluation *out, error *err);

/* `first` is the first trial, which may be this one. */
bool trial_measure(hearing *h, trial *t, const trial *first, error *err);

/* ---- Further studies, each in a file of its name ---- */

bool study_transfer(hearing *h, trial *t, error *err);
bool study_mask_rates(hearing *h, trial *t, error *err); /* replaces the detector */

extern const flag_group adaptive_study_flags;
bool check_adaptive(const options *o, error *err);
bool study_adaptive(hearing *h, trial *t, error *err);
bool follow_adaptive(hearing *h, error *err); /* on the other ranks, until they are dismissed */

/* ---- json.c: members of an object ---- */

void put_interval(page *p, const char *key, interval range); /* null if it is NAN */
void put_trial_json(page *p, const trial *t, const eval_corpus *c);
void put_trial_scores(page *p, const trial *t, const eval_corpus *c);

static inline double seconds_per_text(const trial *t, const eval_corpus *c)
{
    return t->scores ? t->seconds * count_ratio(1, c->chosen.texts.count) : NAN;
}
