/* Transfer between attacks: a detector that was set up on one log, judged on each. Logs share their
 * originals, so here too each fold is judged by what the others decide. */
#include "base/each.h"
#include "cli/eval/trial.h"

typedef struct {
    size_t right, judged;
} verdict_count;

typedef struct {
    hearing *hearing;
    const trial *trial;
    text_score *rescored;      /* for a classifier, which learns anew */
    double *clean, *perturbed; /* room for the pairs' scores */
    verdict_count *counts;     /* for each log */
} transfer;

/* NAN if too few pairs of that log lie outside the fold. */
static double threshold_outside(const transfer *t, long log, long fold)
{
    const eval_corpus *c = &t->hearing->corpus;
    size_t count = 0;
    ARRAY_EACH (p, &c->pairs) {
        if ((long)p->log != log || pair_is_in(t->hearing, p, log, fold))
            continue;
        t->clean[count] = t->trial->scores[p->original].score;
        t->perturbed[count++] = t->trial->scores[p->perturbed].score;
    }
    return count < BUCKLER_FEWEST_ATTACKS
               ? NAN
               : best_threshold(scores_sort(t->clean, count), scores_sort(t->perturbed, count),
                                confusion_accuracy);
}

/* Clears *possible if the log is too small to set the detector up on. */
static bool judge_fold(transfer *t, long log, long fold, bool *possible, error *err)
{
    hearing *h = t->hearing;
    const bool relearns = t->trial->learns && t->trial->choice.method->needs_attacks;
    const double threshold = relearns ? 0.5 : threshold_outside(t, log, fold);
    *possible = !isnan(threshold);
    if (relearns && !(teach_outside(h, t->trial, log, fold, possible, err) &&
                      (!*possible || score_fold(h, fold, t->rescored, &(double){}, err))))
        return false;
    const text_score *scores = relearns ? t->rescored : t->trial->scores;
    const eval_corpus *c = &h->corpus;
    ARRAY_EACH (p, &c->pairs) {
        if (!*possible || !pair_is_in(h, p, ANY_LOG, fold))
            continue;
        t->counts[p->log].right +=
            (scores[p->original].score >= threshold) + (scores[p->perturbed].score < threshold);
        t->counts[p->log].judged += 2;
    }
    return true;
}

bool study_transfer(hearing *h, trial *of, error *err)
{
    const size_t logs = h->corpus.logs.count, pairs = h->corpus.pairs.count;
    if (logs < 2 || !of->scores)
        return true;
    if (!(of->transfer = arena_alloc(&h->memory, logs, logs * sizeof *of->transfer, err)))
        return false;
    const arena_mark mark = arena_here(&h->memory);
    transfer t = {
        h,
        of,
        arena_zalloc(&h->memory, h->corpus.chosen.texts.count, sizeof *t.rescored, err),
        arena_alloc(&h->memory, pairs, sizeof *t.clean, err),
        arena_alloc(&h->memory, pairs, sizeof *t.perturbed, err),
        arena_alloc(&h->memory, logs, sizeof *t.counts, err),
    };
    bool ok = t.rescored && t.clean && t.perturbed && t.counts;
    for (size_t from = 0; ok && from < logs; from++) {
        memset(t.counts, 0, logs * sizeof *t.counts);
        bool possible = true;
        for (long fold = 0; ok && possible && fold < EVAL_FOLDS; fold++)
            ok = judge_fold(&t, (long)from, fold, &possible, err);
        for (size_t to = 0; to < logs; to++)
            of->transfer[from * logs + to] =
                possible ? count_ratio(t.counts[to].right, t.counts[to].judged) : NAN;
    }
    arena_rewind(&h->memory, mark);
    return ok;
}
