/* MLMD (Zhang et al., 2023): mask each word in turn, let a masked LM fill the gap in its k
 * likeliest ways, and score the share of those texts that keep the victim's label. An attack stops
 * just past the decision boundary, so undoing one of its edits often brings the old label back. */
#include "detect/logits.h"
#include "detect/probes.h"

/* Equation 4: for each refilled text, how far the text's own label leads in probability. */
static bool measure_leads(inquiry *q, probe_list probes, finding *f, error *err)
{
    const victim *v = q->d->victim;
    float *leads = arena_alloc(&q->memory, probes.count, sizeof *leads, err);
    for (size_t i = 0; leads && i < probes.count; i++) {
        const float *logits = probes.logits + i * victim_classifier(v)->outputs;
        leads[i] = (float)(label_probability(v, logits, f->label) -
                           label_probability(v, logits, runner_up(v, logits, f->label)));
    }
    f->features = leads;
    f->feature_count = probes.count;
    return leads;
}

static bool mask_and_refill(inquiry *q, text_list texts, finding *findings, error *err)
{
    const probe_list *probes = probe_words(q, nullptr, texts, findings, err);
    bool ok = probes;
    for (size_t t = 0; ok && t < texts.count; t++)
        ok = measure_leads(q, probes[t], &findings[t], err);
    return ok;
}

const method mlmd_method = {.needs = NEEDS_PROBES, .examine = mask_and_refill};

/* The paper's MLMD-M, in which the victim reads the masked texts themselves. */
static bool mask_only(inquiry *q, text_list texts, finding *findings, error *err)
{
    return probe_words(q, victim_mask(q->d->victim), texts, findings, err);
}

const method mask_only_method = {.needs = NEEDS_PROBES, .examine = mask_only};
