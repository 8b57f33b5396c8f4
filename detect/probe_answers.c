#include "detect/probe_answers.h"

#include <inttypes.h>
#include <math.h>
#include <xxhash.h>

#include "base/numbers.h"
#include "detect/evidence.h"
#include "detect/probes.h"
#include "models/roberta/masked_lm.h"

typedef struct {
    const char *stand_in;
    double rate;
    size_t per_word;
} probing;

typedef struct {
    word word;
    size_t index; /* among the text's words */
} chosen_word;

typedef struct {
    chosen_word *items;
    size_t count, out_of;
} choice;

/* Without replacement, and one at least. The draw depends on the seed and the text alone. */
static bool choose_words(inquiry *q, double rate, str text, choice *c, error *err)
{
    *c = (choice){.out_of = min_size(count_words(text), MOST_PROBED_WORDS)};
    const size_t wanted = max_size((size_t)(rate * (double)c->out_of + 1e-9), 1);
    if (!(c->items = arena_alloc(&q->memory, wanted, sizeof *c->items, err)))
        return false;
    rng draws = rng_stream(q->d->seed, XXH3_64bits(text.data, text.size));
    word w = {};
    for (size_t i = 0; i < c->out_of && next_word(text, &w); i++)
        if (rng_below(&draws, c->out_of - i) < wanted - c->count)
            c->items[c->count++] = (chosen_word){w, i};
    return true;
}

/* One for each text, or nullptr. *total counts the chosen words. */
static const choice *choose_in_each(inquiry *q, double rate, text_list texts, size_t *total,
                                    error *err)
{
    choice *choices = arena_alloc(&q->memory, texts.count, sizeof *choices, err);
    *total = 0;
    for (size_t i = 0; choices && i < texts.count; i++) {
        if (!choose_words(q, rate, texts.texts[i], &choices[i], err))
            return nullptr;
        *total += choices[i].count;
    }
    return choices;
}

static uint64_t choice_question(const detector *d, double rate)
{
    return question("%a %" PRIx64, rate, rate < 1 ? d->seed : 0);
}

/* ---- Fills: a mask_fill for each chosen word and each of the k ---- */

/* As in the paper's code, the whitespace character before a gap becomes a plain space. */
static edit gap_at(edit whole, word w)
{
    return (edit){whole.base, w.space, w.end, str_of(w.space < w.start ? " " : ""), whole.partner};
}

static bool find_fills(inquiry *q, const void *context, text_list texts, str *evidence, error *err)
{
    const probing *p = context;
    size_t total;
    const choice *choices = choose_in_each(q, p->rate, texts, &total, err);
    edit *gaps = arena_alloc(&q->memory, total, sizeof *gaps, err);
    mask_fill *fills = arena_alloc(&q->memory, total, p->per_word * sizeof *fills, err);
    if (!choices || !gaps || !fills)
        return false;
    for (size_t t = 0, at = 0; t < texts.count; t++) {
        evidence[t] = (str){(const char *)(fills + at * p->per_word),
                            choices[t].count * p->per_word * sizeof *fills};
        for (size_t i = 0; i < choices[t].count; i++)
            gaps[at++] = gap_at(unedited_at(texts, t), choices[t].items[i].word);
    }
    return masked_lm_fill(q->d->mlm, q->d->filling, gaps, total, p->per_word, fills, err);
}

static uint64_t fills_question(const detector *d, const probing *p)
{
    return question("fills 2 %" PRIx64 " %d %zu %" PRIx64, d->mlm_hash, d->filling, p->per_word,
                    choice_question(d, p->rate));
}

/* ---- Answers: the text's own logits, and then each probe's; NAN where there is none ---- */

/* The edits to ask about, and where each one's answer goes. */
typedef struct {
    edit *edits;
    float **places;
    size_t count;
} agenda;

static void add_probe(agenda *a, edit probe, float *place)
{
    a->edits[a->count] = probe;
    a->places[a->count++] = place;
}

static bool refill(inquiry *q, edit *gap, int32_t id, error *err)
{
    buffer text = {};
    const bool ok = buffer_append(&text, gap->replacement, err) &&
                    append_fill(q->d->mlm->tokenizer, id, &text, err) &&
                    (gap->replacement.data = arena_copy(&q->memory, buffer_str(&text), err));
    gap->replacement.size = text.count;
    array_free(&text);
    return ok;
}

static bool add_text(inquiry *q, const probing *p, edit whole, choice c, str fills, agenda *a,
                     str *evidence, error *err)
{
    const size_t outputs = victim_classifier(q->d->victim)->outputs;
    const size_t probes = c.count * p->per_word;
    float *row = arena_alloc(&q->memory, 1 + probes, outputs * sizeof *row, err);
    if (!row || (!p->stand_in && !check_evidence(fills, probes * sizeof(mask_fill), err)))
        return false;
    *evidence = (str){(const char *)row, (1 + probes) * outputs * sizeof *row};
    add_probe(a, whole, row);
    for (size_t i = 0; i < probes; i++) {
        row += outputs;
        const word w = c.items[i / p->per_word].word;
        const int32_t id = p->stand_in ? NO_FILL : ((const mask_fill *)fills.data)[i].id;
        edit probe = gap_at(whole, w);
        if (p->stand_in)
            add_probe(a, (edit){whole.base, w.start, w.end, str_of(p->stand_in), whole.partner},
                      row);
        else if (id == NO_FILL)
            memset(row, 0xFF, outputs * sizeof *row); /* NAN */
        else if (refill(q, &probe, id, err))
            add_probe(a, probe, row);
        else
            return false;
    }
    return true;
}

static bool find_answers(inquiry *q, const void *context, text_list texts, str *evidence,
                         error *err)
{
    const probing *p = context;
    const size_t outputs = victim_classifier(q->d->victim)->outputs;
    size_t total;
    const choice *choices = choose_in_each(q, p->rate, texts, &total, err);
    const size_t most = texts.count + total * p->per_word;
    agenda a = {arena_alloc(&q->memory, most, sizeof *a.edits, err),
                (float **)arena_alloc(&q->memory, most, sizeof *a.places, err), 0};
    float *logits = arena_alloc(&q->memory, most, outputs * sizeof *logits, err);
    str *fills = arena_zalloc(&q->memory, texts.count, sizeof *fills, err);
    const text_list alone = {texts.texts, nullptr,
                             texts.count}; /* only the victim sees a partner */
    bool ok = choices && a.edits && a.places && logits && fills &&
              (p->stand_in || gather(q, fills_question(q->d, p), find_fills, p, alone, fills, err));
    for (size_t t = 0; ok && t < texts.count; t++)
        ok = add_text(q, p, unedited_at(texts, t), choices[t], fills[t], &a, &evidence[t], err);
    ok = ok && victim_query(q->d->victim, q->d->probes, a.edits, a.count, logits, nullptr, err);
    for (size_t i = 0; ok && i < a.count; i++)
        memcpy(a.places[i], logits + i * outputs, outputs * sizeof *logits);
    return ok;
}

static uint64_t answers_question(const detector *d, const probing *p)
{
    return question("probes 2 %" PRIx64 " %d %s %" PRIx64, d->victim_hash, d->probes,
                    p->stand_in ?: "",
                    p->stand_in ? choice_question(d, p->rate) : fills_question(d, p));
}

/* Answers about all words serve any mask rate. *of_all says whether the store had those. */
static bool recall_all_words(inquiry *q, probing p, text_list texts, str *evidence, bool *of_all,
                             error *err)
{
    const double before = q->recalled_seconds;
    p.rate = 1;
    if (!gather(q, answers_question(q->d, &p), nullptr, nullptr, texts, evidence, err))
        return false;
    *of_all = true;
    for (size_t t = 0; t < texts.count; t++)
        *of_all &= evidence[t].data != nullptr;
    q->recalled_seconds = before + *of_all * q->d->mask_rate * (q->recalled_seconds - before);
    return true;
}

const probed_text *gather_probes(inquiry *q, const char *stand_in, text_list texts, error *err)
{
    const probing p = {stand_in, q->d->mask_rate, stand_in ? 1 : q->d->fills};
    const size_t outputs = victim_classifier(q->d->victim)->outputs;
    size_t total;
    bool of_all = false;
    const choice *choices = choose_in_each(q, p.rate, texts, &total, err);
    str *evidence = arena_alloc(&q->memory, texts.count, sizeof *evidence, err);
    probed_text *all = arena_alloc(&q->memory, texts.count, sizeof *all, err);
    probed_word *words = arena_alloc(&q->memory, total, sizeof *words, err);
    if (!choices || !evidence || !all || !words ||
        (p.rate < 1 && !recall_all_words(q, p, texts, evidence, &of_all, err)) ||
        (!of_all && !gather(q, answers_question(q->d, &p), find_answers, &p, texts, evidence, err)))
        return nullptr;

    for (size_t t = 0; t < texts.count; t++) {
        const choice c = choices[t];
        const size_t rows = 1 + (of_all ? c.out_of : c.count) * p.per_word;
        if (!check_evidence(evidence[t], rows * outputs * sizeof(float), err))
            return nullptr;
        all[t] = (probed_text){words, c.count, p.per_word, (const float *)evidence[t].data};
        for (size_t i = 0; i < c.count; i++) {
            const float *row =
                all[t].own + (1 + (of_all ? c.items[i].index : i) * p.per_word) * outputs;
            *words++ = (probed_word){c.items[i].word, isnan(*row) ? nullptr : row};
        }
    }
    return all;
}
