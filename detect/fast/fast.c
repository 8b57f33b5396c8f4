#include "detect/fast/fast.h"

#include "detect/logits.h"

/* Until it has been calibrated, it goes by the mean of the victim's three leads. */
static const balance untaught = {{1 / 3.0F, 1 / 3.0F, 1 / 3.0F}, .bands = {{INFINITY, 0, -4}}};

/* Between the two nearest, and past either end that end's. */
static band band_at(const balance *b, float length)
{
    const band *above = b->bands;
    while (above < b->bands + MOST_BANDS - 1 && above->length < length)
        above++;
    if (above == b->bands || above->length <= length)
        return *above;
    const band *below = above - 1;
    const float way = (length - below->length) / (above->length - below->length);
    return (band){length, below->usual + way * (above->usual - below->usual),
                  below->low + way * (above->low - below->low)};
}

double fast_score(const balance *b, const clues *c)
{
    const band like = band_at(b, length_of(c));
    const double deviation =
        log(9) * (evidence_of(b, c) - like.usual) / fmax(like.usual - like.low, 0.5);
    return isnan(deviation) ? 0 : 1 / (1 + exp(-deviation));
}

static bool read_notes(const detector *d, fast_knowledge *k, error *err)
{
    const size_t labels = victim_label_count(d->victim);
    const size_t width = d->mlm->config.width;
    const size_t size = sizeof(fast_header) + (1 + labels) * (1 + width) * sizeof(float);
    const fast_header *h = (const fast_header *)d->notes.data;
    if (d->notes.size >= sizeof *h && h->format > FAST_FORMAT)
        return FAIL(err, ERROR_UNSUPPORTED, "they have format %u, and this version reads up to %d",
                    h->format, FAST_FORMAT);
    if (d->notes.size != size || h->width != width || h->labels != labels)
        return FAIL(err, ERROR_FORMAT,
                    "found %zu bytes, expected %zu for %zu labels and a width of %zu",
                    d->notes.size, size, labels, width);
    for (const float *x = h->balance.weights; (const char *)x < d->notes.data + size; x++)
        if (!isfinite(*x))
            return FAIL(err, ERROR_FORMAT, "a number is not finite");
    float total = 0;
    for (clue i = 0; i < CLUE_COUNT; i++)
        total += h->balance.weights[i];
    if (total <= 0)
        return FAIL(err, ERROR_FORMAT, "no clue has any weight");
    k->balance = h->balance;
    k->locator = (const float *)(h + 1);
    k->imitation = k->locator + 1 + width;
    return true;
}

static bool recite(detector *d, error *err)
{
    fast_knowledge *k = d->knowing = calloc(1, sizeof *k);
    if (!k)
        return FAIL_MEMORY(err);
    k->balance = untaught;
    return word_stock_open(&k->stock, d->mlm, err) &&
           (d->notes.size == 0 || read_notes(d, k, err) || FAIL_AT(err, "the notes of fast"));
}

static void forget(void *knowing)
{
    if (knowing)
        word_stock_close(&((fast_knowledge *)knowing)->stock);
    free(knowing);
}

static bool examine_fast(inquiry *q, text_list texts, finding *findings, error *err)
{
    const fast_knowledge *k = q->d->knowing;
    const size_t labels = victim_label_count(q->d->victim);
    clues *found = arena_alloc(&q->memory, texts.count, sizeof *found, err);
    if (!found || !find_clues(q, &k->stock, k->locator, texts, findings, found, err))
        return false;
    for (size_t t = 0; t < texts.count; t++) {
        finding *f = &findings[t];
        if (k->imitation && !add_second_opinion(q, k->imitation, f->label, &found[t], err))
            return false;
        f->score = fast_score(&k->balance, &found[t]);
        f->rival_label = likeliest_other(found[t].votes, labels, f->label);
    }
    return true;
}

const method fast_method = {
    .needs = NEEDS_PROBES,
    .examine = examine_fast,
    .study = fast_study,
    .recite = recite,
    .forget = forget,
};
