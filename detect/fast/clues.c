#include "detect/fast/clues.h"

#include <math.h>

#include "base/numbers.h"
#include "detect/fast/reading.h"
#include "detect/fast/ridge.h"
#include "detect/logits.h"
#include "detect/words.h"

enum { LEAST_SUSPECTS = 3, WORDS_PER_SUSPECT = 12, MOST_SUSPECTS = 48, RESTORED_TEXTS = 2 };

/* Besides the most suspect word, those above this are named. The locator aims at 0 and 1. */
static constexpr float worth_naming = 0.35F;

static float lead_of(const float *by_label, size_t labels, int label)
{
    return by_label[label] - by_label[likeliest_other(by_label, labels, label)];
}

/* ---- Locating ---- */

typedef struct {
    float suspicion;
    size_t word;
} rated_word;

typedef struct {
    inquiry *q;
    const float *locator;
    text_list texts;
    clues *found;
    reading *readings;
    script *scripts;    /* of their visible texts */
    rated_word **rated; /* for each text, its words; the most suspect first, once they are chosen */
    float *scratch;     /* [width] */
} search;

/* In the gist, every word weighs the same, and all tokens together weigh as one more. */
static bool rate_words(void *context, window w, error *)
{
    const search *s = context;
    float *gist = s->found[w.index].gist;
    const float weight = 1 / (float)(w.script->words.count + 1);
    const size_t width = w.states.columns;
    for (size_t i = 0; i < w.states.rows; i++)
        add_scaled(gist, weight / (float)w.script->ids.count, tensor_row(w.states, i), width);
    const span words = words_in(w);
    for (size_t i = words.start; i < words.end; i++) {
        const float share = word_state(w, i, s->scratch);
        add_scaled(gist, weight * share, s->scratch, width);
        s->rated[w.index][i].suspicion += share * apply_row(s->locator, s->scratch, width);
    }
    return true;
}

/* Vocabularies run from common tokens to rare ones. */
static float rarity(const encoder *mlm, const script *of, size_t index)
{
    const script_word *w = &of->words.items[index];
    const float place = (float)of->ids.items[w->first] / (float)mlm->weights.words.table->shape[0];
    return (w->end - w->first > 1 ? 0.4F : 0) + 0.2F * place;
}

static bool read_scripts(const search *s, finding *findings, error *err)
{
    const detector *d = s->q->d;
    for (size_t t = 0; t < s->texts.count; t++) {
        const str text = s->texts.texts[t];
        script *of = &s->scripts[t];
        reading *r = &s->readings[t];
        finding *f = &findings[t];
        if (!take_reading(d->victim, text, f->truncated, &s->q->memory, r, err) ||
            !script_read(of, d->mlm->tokenizer, r->visible, r->most_tokens, err))
            return false;
        const span read =
            locate_visible(text, r, (span){0, of->end}, &(reading_place){.in_text = r->part.start});
        f->unchecked_words = f->checked_words;
        f->checked_words = count_words(str_slice(text, read.start, read.end));
        f->unchecked_words -= f->checked_words;
        f->mostly_unchecked = count_words(str_slice(r->visible, of->end, r->visible.size)) > 0;
        s->found[t] = (clues){
            .gist = arena_zalloc(&s->q->memory, d->mlm->config.width, sizeof(float), err),
            .votes = arena_zalloc(&s->q->memory, victim_label_count(d->victim), sizeof(float), err),
            .words = of->words.count,
        };
        s->rated[t] = arena_alloc(&s->q->memory, of->words.count, sizeof(rated_word), err);
        if (!s->found[t].gist || !s->found[t].votes || !s->rated[t])
            return false;
        for (size_t i = 0; i < of->words.count; i++)
            s->rated[t][i] = (rated_word){s->locator ? 0 : rarity(d->mlm, of, i), i};
    }
    return true;
}

static int by_suspicion(const void *left, const void *right)
{
    const rated_word *a = left, *b = right;
    return a->suspicion != b->suspicion
               ? (a->suspicion < b->suspicion) - (a->suspicion > b->suspicion)
               : (a->word > b->word) - (a->word < b->word);
}

static size_t suspects_among(size_t words)
{
    const size_t usual = max_size(LEAST_SUSPECTS, words / WORDS_PER_SUSPECT);
    return min_size(words, min_size(usual, MOST_SUSPECTS));
}

/* A word's place among the first `count` of `rated`, or `count`. */
static size_t rank_of(const rated_word *rated, size_t count, size_t index)
{
    size_t rank = 0;
    while (rank < count && rated[rank].word != index)
        rank++;
    return rank;
}

/* Appends the text's suspects, in its order. Its finding names the worst, and the words that hide
 * unseen characters. */
static bool choose_suspects(const search *s, size_t t, finding *f, suspect **next, error *err)
{
    const script *of = &s->scripts[t];
    const reading *r = &s->readings[t];
    const size_t count = suspects_among(of->words.count);
    span *named = arena_alloc(&s->q->memory, of->words.count, sizeof *named, err);
    qsort(s->rated[t], of->words.count, sizeof(rated_word), by_suspicion);
    s->found[t].values[CLUE_INTACT] = count > 0 ? -s->rated[t]->suspicion : 0;
    f->suspects = named;
    reading_place place = {.in_text = r->part.start};
    for (size_t i = 0; named && i < of->words.count; i++) {
        const size_t rank = rank_of(s->rated[t], count, i);
        const span at = of->words.items[i].at;
        const span in_text = locate_visible(s->texts.texts[t], r, at, &place);
        if (rank < count)
            *(*next)++ = (suspect){t, i, .spelling = str_slice(r->visible, at.start, at.end)};
        if (rank == 0 || (rank < count && s->rated[t][rank].suspicion > worth_naming) ||
            in_text.end - in_text.start > at.end - at.start)
            named[f->suspect_count++] = in_text;
    }
    return named;
}

/* ---- Restoring ---- */

/* With the `worst` most suspect of the text's suspects restored. */
static bool write_restored(const search *s, size_t t, const suspect *suspects, size_t worst,
                           edit *out, error *err)
{
    const script *of = &s->scripts[t];
    const reading *r = &s->readings[t];
    buffer text = {};
    size_t done = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < suspects_among(of->words.count); i++) {
        const span at = of->words.items[suspects[i].word].at;
        if (rank_of(s->rated[t], worst, suspects[i].word) == worst)
            continue;
        ok = buffer_append(&text, str_slice(r->visible, done, at.start), err) &&
             buffer_append(&text, suspects[i].guess, err);
        done = at.end;
    }
    ok = ok && buffer_append(&text, str_slice(r->visible, done, r->visible.size), err);
    *out = unedited_at(s->texts, t);
    out->start = r->part.start;
    out->end = r->part.end;
    out->replacement =
        (str){ok ? arena_copy(&s->q->memory, buffer_str(&text), err) : nullptr, text.count};
    array_free(&text);
    return out->replacement.data;
}

static bool ask_victim(const search *s, const suspect *suspects, const finding *findings,
                       error *err)
{
    const detector *d = s->q->d;
    const size_t outputs = victim_classifier(d->victim)->outputs,
                 labels = victim_label_count(d->victim);
    const size_t count = RESTORED_TEXTS * s->texts.count;
    edit *edits = arena_alloc(&s->q->memory, count, sizeof *edits, err);
    float *logits = arena_alloc(&s->q->memory, count, outputs * sizeof *logits, err);
    float *centred = arena_alloc(&s->q->memory, labels, sizeof *centred, err);
    bool ok = edits && logits && centred;
    for (size_t t = 0; ok && t < s->texts.count; t++) {
        const size_t all = suspects_among(s->scripts[t].words.count);
        ok = write_restored(s, t, suspects, divide_up(all, 3), &edits[2 * t], err) &&
             write_restored(s, t, suspects, all, &edits[2 * t + 1], err);
        suspects += all;
    }
    ok = ok && victim_query(d->victim, d->probes, edits, count, logits, nullptr, err);
    for (size_t t = 0; ok && t < s->texts.count; t++) {
        clues *c = &s->found[t];
        centre_logits(d->victim, findings[t].logits, centred);
        c->values[CLUE_OWN] = lead_of(centred, labels, findings[t].label);
        for (size_t i = 0; i < RESTORED_TEXTS; i++) {
            centre_logits(d->victim, logits + (RESTORED_TEXTS * t + i) * outputs, centred);
            c->values[CLUE_FEW_RESTORED + i] = lead_of(centred, labels, findings[t].label);
            add_scaled(c->votes, 1, centred, labels);
        }
    }
    return ok;
}

bool find_clues(inquiry *q, const word_stock *stock, const float *locator, text_list texts,
                finding *findings, clues *found, error *err)
{
    const detector *d = q->d;
    const search s = {
        q,
        locator,
        texts,
        found,
        arena_alloc(&q->memory, texts.count, sizeof *s.readings, err),
        arena_zalloc(&q->memory, texts.count, sizeof *s.scripts, err),
        (rated_word **)arena_alloc(&q->memory, texts.count, sizeof *s.rated, err),
        arena_alloc(&q->memory, d->mlm->config.width, sizeof *s.scratch, err),
    };
    suspect *suspects = arena_alloc(&q->memory, texts.count, MOST_SUSPECTS * sizeof *suspects, err);
    suspect *next = suspects;
    bool ok = s.readings && s.scripts && s.rated && s.scratch && suspects &&
              read_scripts(&s, findings, err) &&
              (!locator || read_windows(d->mlm, d->filling, READ_INNER, s.scripts, texts.count,
                                        rate_words, (void *)&s, err));
    for (size_t t = 0; ok && t < texts.count; t++)
        ok = choose_suspects(&s, t, &findings[t], &next, err);
    ok = ok &&
         restore_words(stock, d->filling, s.scripts, texts.count, suspects,
                       (size_t)(next - suspects), err) &&
         ask_victim(&s, suspects, findings, err);
    scripts_free(s.scripts, texts.count);
    return ok;
}

bool add_second_opinion(inquiry *q, const float *imitation, int label, clues *c, error *err)
{
    const size_t labels = victim_label_count(q->d->victim), width = q->d->mlm->config.width;
    float *logits = arena_alloc(&q->memory, labels, sizeof *logits, err);
    if (!logits)
        return false;
    for (size_t i = 0; i < labels; i++)
        logits[i] = apply_row(imitation + i * (1 + width), c->gist, width);
    c->values[CLUE_SECOND_OPINION] = lead_of(logits, labels, label);
    add_scaled(c->votes, RESTORED_TEXTS, logits, labels);
    return true;
}
