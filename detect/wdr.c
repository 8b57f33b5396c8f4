/* WDR (Mosca et al., 2022): how the victim's logits react when each word is made unknown. */
#include "detect/logits.h"
#include "detect/probes.h"

typedef struct {
    double logit; /* of the text's own label: the lower, the more salient the word */
    float reaction;
    size_t place;
} hidden_word;

static int by_saliency(const void *left, const void *right)
{
    const hidden_word *a = left, *b = right;
    return a->logit != b->logit ? (a->logit > b->logit) - (a->logit < b->logit)
                                : (a->place > b->place) - (a->place < b->place);
}

static bool measure_reactions(inquiry *q, probe_list probes, finding *f, error *err)
{
    const victim *v = q->d->victim;
    hidden_word *words = arena_alloc(&q->memory, probes.count, sizeof *words, err);
    float *reactions = arena_alloc(&q->memory, probes.count, sizeof *reactions, err);
    if (!words || !reactions)
        return false;
    for (size_t i = 0; i < probes.count; i++) {
        const float *logits = probes.logits + i * victim_classifier(v)->outputs;
        const double own = label_logit(v, logits, f->label);
        const double other = label_logit(v, logits, runner_up(v, logits, f->label));
        words[i] = (hidden_word){own, (float)(own - other), i};
    }
    qsort(words, probes.count, sizeof *words, by_saliency);
    for (size_t i = 0; i < probes.count; i++)
        reactions[i] = words[i].reaction;
    f->features = reactions;
    f->feature_count = probes.count;
    return true;
}

static bool hide_words(inquiry *q, text_list texts, finding *findings, error *err)
{
    const probe_list *probes = probe_words(q, victim_unknown(q->d->victim), texts, findings, err);
    bool ok = probes;
    for (size_t t = 0; ok && t < texts.count; t++)
        ok = measure_reactions(q, probes[t], &findings[t], err);
    return ok;
}

const method wdr_method = {.needs = NEEDS_LOGITS | NEEDS_PROBES, .examine = hide_words};
