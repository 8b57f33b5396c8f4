#include "detect/fgws.h"

#include <math.h>

#include "detect/evidence.h"
#include "detect/logits.h"
#include "io/binary.h"
#include "text/characters.h"

enum { ALLOWED_FALSE_ALARM_PERCENT = 10 };

typedef struct {
    str substitute;
    size_t decile; /* the lowest at which its word is rare */
} swap;

typedef struct {
    size_t decile;
    ARRAY(swap) swaps;
    string_map words; /* to their swaps. They lie in the notes, like the substitutes */
} swap_table;

bool fgws_next_word(word_cursor *c, str *word, error *err)
{
    static const word_list splitter = {.splits_punctuation = true};
    bool ok;
    do
        ok = word_list_next(&splitter, c, word, err);
    while (ok && word->size > 0 && is_punctuation(character_at(*word, 0)));
    return ok;
}

/* ---- Notes ---- */

static bool take_decile(str *rest, size_t *decile, error *err)
{
    uint64_t number;
    if (!take_number(rest, 1, &number, err))
        return false;
    *decile = number;
    return number <= FGWS_TOP_DECILE ||
           FAIL(err, ERROR_FORMAT, "a decile is %zu, expected 0 to %d", *decile, FGWS_TOP_DECILE);
}

static bool take_swap(str *rest, swap_table *t, error *err)
{
    str word;
    swap s;
    return take_decile(rest, &s.decile, err) && take_counted(rest, 1, &word, err) &&
           take_counted(rest, 1, &s.substitute, err) && token_check(s.substitute, err) &&
           map_put(&t->words, word, (int32_t)t->swaps.count, err) && array_push(&t->swaps, s, err);
}

static bool read_notes(str rest, swap_table *t, error *err)
{
    uint64_t format, count;
    if (!take_number(&rest, 1, &format, err))
        return false;
    if (format != FGWS_FORMAT)
        return FAIL(err, ERROR_FORMAT, "their format is %d, expected %d", (int)format, FGWS_FORMAT);
    bool ok = take_decile(&rest, &t->decile, err) && take_number(&rest, 4, &count, err);
    while (ok && t->swaps.count < count)
        ok = take_swap(&rest, t, err);
    return ok &&
           (rest.size == 0 || FAIL(err, ERROR_FORMAT, "%zu bytes follow the last word", rest.size));
}

static bool recite(detector *d, error *err)
{
    if (!(d->knowing = calloc(1, sizeof(swap_table))))
        return FAIL_MEMORY(err);
    return read_notes(d->notes, d->knowing, err) || FAIL_AT(err, "the notes of FGWS");
}

static void forget(void *knowing)
{
    swap_table *t = knowing;
    if (t) {
        array_free(&t->swaps);
        map_free(&t->words);
    }
    free(t);
}

/* ---- Detection ---- */

/* Empty for a word that stays. */
static str substitute_for(const swap_table *t, str word)
{
    const int32_t found = map_get(&t->words, word);
    const bool rare = found != MAP_ABSENT && t->swaps.items[found].decile <= t->decile;
    return rare ? t->swaps.items[found].substitute : (str){};
}

/* Swaps the rare words, which become the suspects, and keeps all else as it is. */
static bool repair(inquiry *q, str text, str *repaired, finding *f, error *err)
{
    word_cursor c = {.text = text};
    buffer out = {};
    ARRAY(span) swapped = {};
    size_t copied = 0;
    str word;
    bool ok = true;
    while (ok && (ok = fgws_next_word(&c, &word, err)) && word.size > 0) {
        const str substitute = substitute_for(q->d->knowing, word);
        const size_t new_size = out.count + (c.start - copied) + substitute.size + text.size - c.at;
        if (substitute.size == 0 || new_size > TEXT_MAX_BYTES)
            continue;
        ok = buffer_append(&out, str_slice(text, copied, c.start), err) &&
             buffer_append(&out, substitute, err) &&
             array_push(&swapped, ((span){c.start, c.at}), err);
        copied = c.at;
    }
    if (ok && swapped.count > 0) {
        const str spans = {(const char *)swapped.items, swapped.count * sizeof(span)};
        ok = buffer_append(&out, str_slice(text, copied, text.size), err) &&
             (repaired->data = arena_copy(&q->memory, buffer_str(&out), err)) &&
             (f->suspects = (const span *)arena_copy(&q->memory, spans, err));
        repaired->size = out.count;
        f->suspect_count = swapped.count;
    }
    normalizer_scratch_free(&c.scratch);
    array_free(&out);
    array_free(&swapped);
    return ok;
}

static void judge(const victim *v, const float *after, finding *f)
{
    const double fall =
        label_probability(v, f->logits, f->label) - label_probability(v, after, f->label);
    f->score = 1 - fmax(0, fall);
    f->rival_label = victim_label(v, after);
}

static bool examine_fgws(inquiry *q, text_list texts, finding *findings, error *err)
{
    str *repaired = arena_alloc(&q->memory, texts.count, sizeof *repaired, err);
    partner *partners = arena_alloc(&q->memory, texts.count, sizeof *partners, err);
    if (!repaired || !partners)
        return false;
    text_list changed = {repaired, texts.partners ? partners : nullptr, 0};
    for (size_t i = 0; i < texts.count; i++) {
        if (!repair(q, texts.texts[i], &repaired[changed.count], &findings[i], err))
            return false;
        if (texts.partners)
            partners[changed.count] = texts.partners[i];
        changed.count += findings[i].suspect_count > 0;
    }

    const testimony *after = gather_answers(q, changed, err);
    for (size_t i = 0, next = 0; after && i < texts.count; i++)
        if (findings[i].suspect_count > 0)
            judge(q->d->victim, after[next++].logits, &findings[i]);
    return after;
}

/* ---- Choosing the decile ---- */

static int lowest_score_first(const void *left, const void *right)
{
    const finding *a = left, *b = right;
    return (a->score > b->score) - (a->score < b->score);
}

static bool count_caught(const detector *d, text_list originals, text_list perturbed,
                         size_t *caught, error *err)
{
    inquiry q = {.d = d};
    finding *clean = arena_alloc(&q.memory, originals.count, sizeof *clean, err);
    finding *attacked = arena_alloc(&q.memory, perturbed.count, sizeof *attacked, err);
    const bool ok = clean && attacked && examine(&q, originals, clean, err) &&
                    examine(&q, perturbed, attacked, err);
    if (ok) {
        qsort(clean, originals.count, sizeof *clean, lowest_score_first);
        const double threshold = clean[originals.count * ALLOWED_FALSE_ALARM_PERCENT / 100].score;
        for (size_t i = 0; i < perturbed.count; i++)
            *caught += attacked[i].score < threshold;
    }
    arena_free(&q.memory);
    return ok;
}

/* Of deciles that catch equally many, the highest. */
static bool tune(detector *d, text_list originals, text_list perturbed, buffer *notes, error *err)
{
    if (originals.count == 0)
        return true;
    swap_table *t = d->knowing;
    const size_t former = t->decile;
    size_t best = former, most = 0;
    bool ok = true;
    for (t->decile = 0; ok && t->decile <= FGWS_TOP_DECILE; t->decile++) {
        size_t caught = 0;
        if ((ok = count_caught(d, originals, perturbed, &caught, err)) && caught >= most) {
            most = caught;
            best = t->decile;
        }
    }
    t->decile = ok ? best : former;
    notes->items[FGWS_DECILE_AT] = (char)t->decile;
    return ok;
}

const method fgws_method = {
    .needs = NEEDS_LOGITS,
    .examine = examine_fgws,
    .study = fgws_study,
    .recite = recite,
    .forget = forget,
    .tune = tune,
};
