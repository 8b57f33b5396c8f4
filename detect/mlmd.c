#include "detect/mlmd.h"

#include "base/numbers.h"
#include "detect/words.h"
#include "models/roberta/masked_lm.h"

/* Texts are scored together until they have so many words, which keeps every thread busy. */
enum { GROUP_WORDS = 512, GROUP_TEXTS = 512 };

/* One word: its gap, and what the victim made of each fill. */
typedef struct {
    size_t text;
    span word;
    bool checked; /* false if the masked LM does not read that far */
    int labels[MLMD_FILLS];
} position;

typedef struct {
    const mlmd *d;
    text_list rest; /* the group's texts are the first `text_count` */
    mlmd_result *results;
    size_t text_count;
    ARRAY(position) positions;
    ARRAY(edit) gaps; /* one for each position */
    arena memory;
} group;

/* The whitespace character before a gap becomes a plain space. */
static bool add_text(group *g, error *err)
{
    const size_t index = g->text_count++;
    const edit whole = unedited_at(g->rest, index);
    size_t words = 0;
    for (word w = {0}; next_word(whole.base, &w); words++) {
        const position at = {.text = index, .word = {w.start, w.end}};
        const edit gap = {whole.base, w.space, w.end, str_of(w.space < w.start ? " " : ""),
                          whole.partner};
        if (words < MLMD_MAX_WORDS &&
            !(array_push(&g->positions, at, err) && array_push(&g->gaps, gap, err)))
            return false;
    }
    g->results[index].unchecked_words = words;
    return true;
}

/* The labels of `count` edits, or NULL. */
static int *label_edits(group *g, precision p, const edit *edits, size_t count, bool *truncated,
                        error *err)
{
    victim *v = g->d->victim;
    const size_t outputs = victim_classifier(v)->outputs;
    float *logits = arena_alloc(&g->memory, count, outputs * sizeof *logits, err);
    int *labels = arena_alloc(&g->memory, count, sizeof *labels, err);
    if (!logits || !labels || !victim_query(v, p, edits, count, logits, truncated, err))
        return NULL;
    for (size_t i = 0; i < count; i++)
        labels[i] = victim_label(v, logits + i * outputs);
    return labels;
}

/* Equations 1 and 2: appends to `probes` the refilled texts of each position that the mask reached.
 */
static bool refill(group *g, edit *probes, size_t *count, error *err)
{
    mask_fill *fills = arena_alloc(&g->memory, g->gaps.count, MLMD_FILLS * sizeof *fills, err);
    buffer text = {0};
    bool ok = fills && masked_lm_fill(g->d->mlm, g->d->probes, g->gaps.items, g->gaps.count,
                                      MLMD_FILLS, fills, err);
    for (size_t i = 0; ok && i < g->gaps.count; i++, fills += MLMD_FILLS) {
        g->positions.items[i].checked = fills->id != NO_FILL;
        for (size_t j = 0; ok && fills->id != NO_FILL && j < MLMD_FILLS; j++) {
            edit probe = g->gaps.items[i];
            text.count = 0;
            ok = buffer_append(&text, probe.replacement, err) &&
                 append_fill(g->d->mlm->tokenizer, fills[j].id, &text, err) &&
                 (probe.replacement.data = arena_copy(&g->memory, buffer_str(&text), err));
            probe.replacement.size = text.count;
            probes[(*count)++] = probe;
        }
    }
    array_free(&text);
    return ok;
}

static size_t flips_at(const position *at, int label)
{
    size_t flips = 0;
    for (size_t j = 0; at->checked && j < MLMD_FILLS; j++)
        flips += at->labels[j] != label;
    return flips;
}

/* One text's positions. */
typedef struct {
    const position *first, *end;
} position_range;

/* Equation 3. `reference` is the text's label at the probes' precision, so that rounding alone
 * never counts as a flip. */
static void tally(position_range words, int reference, mlmd_result *r)
{
    size_t flips = 0;
    for (const position *at = words.first; at < words.end; at++) {
        r->checked_words += at->checked;
        flips += flips_at(at, reference);
    }
    const size_t probes = r->checked_words * MLMD_FILLS;
    r->unchecked_words -= r->checked_words;
    r->score = probes > 0 ? (double)(probes - flips) / (double)probes : 1;
}

static bool find_suspects(position_range words, mlmd_result *r, error *err)
{
    size_t most = 0;
    for (const position *at = words.first; at < words.end; at++)
        most = max_size(most, flips_at(at, r->label));
    if (most > 0 && !(r->suspects = calloc((size_t)(words.end - words.first), sizeof *r->suspects)))
        return FAIL_MEMORY(err);
    for (const position *at = words.first; most > 0 && at < words.end; at++)
        if (flips_at(at, r->label) == most)
            r->suspects[r->suspect_count++] = at->word;
    return true;
}

/* Of labels with equal votes, the lower wins. With none, it is `reference`. */
static bool find_rival(group *g, position_range words, int reference, mlmd_result *r, error *err)
{
    size_t labels;
    victim_label_names(g->d->victim, &labels);
    const arena_mark mark = arena_here(&g->memory);
    size_t *votes = arena_zalloc(&g->memory, labels, sizeof *votes, err);
    if (!votes)
        return false;
    for (const position *at = words.first; at < words.end; at++)
        for (size_t j = 0; at->checked && j < MLMD_FILLS; j++)
            votes[at->labels[j]] += at->labels[j] != r->label;
    size_t best = 0;
    for (size_t label = 1; label < labels; label++)
        if (votes[label] > votes[best])
            best = label;
    r->rival_label = votes[best] > 0 ? (int)best : reference;
    arena_rewind(&g->memory, mark);
    return true;
}

/* The two models can read very different amounts: 600 spaces use up RoBERTa's tokens, not BERT's.
 */
static bool measure_coverage(victim *v, str text, position_range words, mlmd_result *r, error *err)
{
    if (r->unchecked_words == 0)
        return true;
    const size_t end = r->checked_words > 0 ? words.first[r->checked_words - 1].word.end : 0;
    size_t whole, checked;
    if (!victim_reads(v, text, &whole, err) ||
        !victim_reads(v, str_slice(text, 0, end), &checked, err))
        return false;
    r->mostly_unchecked = end == 0 || whole > 2 * checked;
    return true;
}

static bool score_group(group *g, error *err)
{
    /* The texts themselves go first among the probes. */
    size_t count = g->text_count;
    edit *probes = arena_alloc(&g->memory, count + g->gaps.count * MLMD_FILLS, sizeof *probes, err);
    bool *truncated = arena_alloc(&g->memory, count, sizeof *truncated, err);
    if (!probes || !truncated)
        return false;
    for (size_t t = 0; t < g->text_count; t++)
        probes[t] = unedited_at(g->rest, t);

    const int *answers, *reported;
    if (!refill(g, probes, &count, err) ||
        !(answers = label_edits(g, g->d->probes, probes, count, NULL, err)) ||
        !(reported = label_edits(g, g->d->report, probes, g->text_count, truncated, err)))
        return false;

    const int *answer = answers + g->text_count;
    position *at = g->positions.items;
    for (size_t t = 0, i = 0; t < g->text_count; t++) {
        const position *first = at;
        for (; i < g->positions.count && at->text == t; i++, at++)
            for (size_t j = 0; at->checked && j < MLMD_FILLS; j++)
                at->labels[j] = *answer++;
        mlmd_result *r = &g->results[t];
        r->label = reported[t];
        r->truncated = truncated[t];
        const position_range words = {first, at};
        tally(words, answers[t], r);
        if (!find_suspects(words, r, err) || !find_rival(g, words, answers[t], r, err) ||
            !measure_coverage(g->d->victim, g->rest.texts[t], words, r, err))
            return false;
    }
    return true;
}

bool mlmd_score(const mlmd *d, text_list texts, mlmd_result *results, error *err)
{
    const size_t count = texts.count;
    for (size_t i = 0; i < count; i++)
        results[i] = (mlmd_result){0};
    bool ok = true;
    for (size_t done = 0; ok && done < count;) {
        group g = {.d = d, .rest = text_list_slice(texts, done, count), .results = results + done};
        while (ok && done + g.text_count < count && g.text_count < GROUP_TEXTS &&
               g.gaps.count < GROUP_WORDS)
            ok = add_text(&g, err);
        ok = ok && score_group(&g, err);
        done += g.text_count;
        array_free(&g.positions);
        array_free(&g.gaps);
        arena_free(&g.memory);
    }
    for (size_t i = 0; !ok && i < count; i++)
        free(results[i].suspects);
    return ok;
}
