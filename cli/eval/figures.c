/* From a trial's scores to its figures. */
#include "base/each.h"
#include "cli/eval/trial.h"

typedef struct {
    long log;
    double least_confidence;
} selection;

static const selection all_pairs = {ANY_LOG, 0};

/* In the hearing's memory. Without scores it is empty. */
static bool sample_of(hearing *h, const text_score *scores, selection wanted, eval_sample *out,
                      error *err)
{
    const eval_corpus *c = &h->corpus;
    scored_pair *pairs = arena_alloc(&h->memory, c->pairs.count, sizeof *pairs, err);
    scored_text *clean = arena_alloc(&h->memory, c->clean.count, sizeof *clean, err);
    *out = (eval_sample){.pairs = pairs, .clean = clean};
    if (!pairs || !clean)
        return false;
    for (size_t i = 0; scores && i < c->pairs.count; i++) {
        const fooling_pair *p = &c->pairs.items[i];
        if (pair_is_in(h, p, wanted.log, ANY_FOLD) && p->confidence >= wanted.least_confidence)
            pairs[out->pair_count++] =
                (scored_pair){p->origin, scores[p->original].score, scores[p->perturbed].score,
                              scores[p->perturbed].repaired_label == p->label};
    }
    for (size_t i = 0; scores && i < c->clean.count; i++)
        clean[out->clean_count++] = (scored_text){text_set_origin(&c->chosen, c->clean.items[i]),
                                                  scores[c->clean.items[i]].score};
    return true;
}

static bool sample_of_trial(hearing *h, const trial *t, selection wanted, eval_sample *out,
                            error *err)
{
    const bool ok = sample_of(h, t->scores, wanted, out, err);
    out->threshold = t->learns && t->choice.method->needs_attacks ? 0.5 : 0;
    return ok;
}

static operating_point operate_at(const eval_sample *s, double threshold)
{
    if (isnan(threshold))
        return (operating_point){NAN, NAN, NAN, NAN, NAN, NAN};
    confusion pairs = {};
    size_t repaired = 0, false_alarms = 0;
    FOR_EACH (p, s->pairs, s->pair_count) {
        pairs.false_alarms += p->original < threshold;
        pairs.caught += p->perturbed < threshold;
        repaired += p->perturbed < threshold && p->repairable;
    }
    pairs.passed = s->pair_count - pairs.false_alarms;
    pairs.missed = s->pair_count - pairs.caught;
    for (size_t i = 0; i < s->clean_count; i++)
        false_alarms += s->clean[i].score < threshold;
    return (operating_point){
        .threshold = threshold,
        .accuracy = confusion_accuracy(pairs),
        .f1 = confusion_f1(pairs),
        .tpr = count_ratio(pairs.caught, s->pair_count),
        .clean_fpr = count_ratio(false_alarms, s->clean_count),
        .repair_accuracy = count_ratio(repaired, s->pair_count),
    };
}

static bool measure(hearing *h, const trial *t, selection wanted, figures *out, error *err)
{
    eval_sample s;
    double *clean = arena_alloc(&h->memory, h->corpus.clean.count, sizeof *clean, err);
    if (!clean || !sample_of_trial(h, t, wanted, &s, err) ||
        !evaluate(&s, h->seed, &out->evaluation, err))
        return false;
    for (size_t i = 0; i < s.clean_count; i++)
        clean[i] = s.clean[i].score;
    double usual = NAN;
    threshold_for_fpr(scores_sort(clean, s.clean_count), 0.05, &usual, &(error){});
    out->pairs = s.pair_count;
    out->in_sample = operate_at(&s, out->evaluation.in_sample.accuracy_threshold);
    out->at_threshold = operate_at(&s, t->threshold);
    out->at_5_fpr = operate_at(&s, usual);
    return true;
}

bool evaluate_scores(hearing *h, const text_score *scores, evaluation *out, error *err)
{
    const arena_mark mark = arena_here(&h->memory);
    eval_sample s;
    const bool ok = sample_of(h, scores, all_pairs, &s, err) && evaluate(&s, h->seed, out, err);
    arena_rewind(&h->memory, mark);
    return ok;
}

static bool compare(hearing *h, trial *t, const trial *first, error *err)
{
    t->versus_first = (lead){{NAN, NAN}, {NAN, NAN}};
    eval_sample own, other;
    return t == first || !t->scores || !first->scores ||
           (sample_of_trial(h, t, all_pairs, &own, err) &&
            sample_of_trial(h, first, all_pairs, &other, err) &&
            evaluate_lead(&own, &other, h->seed, &t->versus_first, err));
}

bool trial_measure(hearing *h, trial *t, const trial *first, error *err)
{
    if (!(t->by_log = arena_alloc(&h->memory, h->corpus.logs.count, sizeof *t->by_log, err)))
        return false;
    const arena_mark mark = arena_here(&h->memory);
    bool ok = measure(h, t, all_pairs, &t->all, err) && compare(h, t, first, err) &&
              measure(h, t, (selection){ANY_LOG, HIGH_CONFIDENCE}, &t->confident, err);
    for (size_t log = 0; ok && log < h->corpus.logs.count; log++) {
        arena_rewind(&h->memory, mark);
        ok = measure(h, t, (selection){(long)log, 0}, &t->by_log[log], err);
    }
    arena_rewind(&h->memory, mark);
    return ok;
}
