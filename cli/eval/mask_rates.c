/* The MLMD paper's Figure 3. Lower rates need no model: the cache has the answers for all words. */
#include "cli/eval/trial.h"

static bool measure_rate(hearing *h, const trial *t, text_score *scores, rate_point *point,
                         error *err)
{
    for (uint64_t run = 0; run < MASK_RATE_RUNS; run++) {
        buckler_detector_options choice = t->choice.options;
        choice.mask_rate = point->rate;
        choice.seed += run;
        evaluation e;
        if (!choose_detector(&h->models, choice, err) ||
            !score_fold(h, ANY_FOLD, scores, &(double){}, err) ||
            !evaluate_scores(h, scores, &e, err))
            return false;
        point->accuracy += e.in_sample.accuracy / MASK_RATE_RUNS;
        point->auroc += e.auroc / MASK_RATE_RUNS;
        point->lowest = fmin(point->lowest, e.in_sample.accuracy);
        point->highest = fmax(point->highest, e.in_sample.accuracy);
    }
    return true;
}

bool study_mask_rates(hearing *h, trial *t, error *err)
{
    const buckler_detector_options *o = &t->choice.options;
    if (!t->scores || t->all.evaluation.origins < LEAST_ORIGINS_TO_COMPARE ||
        !t->choice.method->probes_words || t->learns || o->guard ||
        (o->mask_rate > 0 && o->mask_rate < 1))
        return true;
    t->mask_rates = arena_alloc(&h->memory, MASK_RATE_STEPS, sizeof *t->mask_rates, err);
    text_score *scores = arena_alloc(&h->memory, h->corpus.chosen.texts.count, sizeof *scores, err);
    bool ok = t->mask_rates && scores;
    for (int step = 1; ok && step <= MASK_RATE_STEPS; step++) {
        t->mask_rates[step - 1] = (rate_point){(double)step / MASK_RATE_STEPS, .lowest = 1};
        ok = measure_rate(h, t, scores, &t->mask_rates[step - 1], err);
    }
    return ok;
}
