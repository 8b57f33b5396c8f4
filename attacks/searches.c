#include "attacks/searches.h"

#include <math.h>

#include "attacks/recipes.h"
#include "base/each.h"
#include "base/numbers.h"

/* A word that may change. */
typedef struct {
    size_t word;
    score_range hidden; /* the score of the text without it */
    double low, high;   /* its importance lies between them */
    bool unweighed;     /* its candidates are still to be scored */
} ranked_word;

typedef edit hiding(const attacked_text *t, size_t word);

typedef struct {
    attempt *attempt;
    hiding *hide;
    bool weighted;            /* as PWWS ranks */
    ARRAY(ranked_word) words; /* those still to try; climb makes a heap of them */
    candidate_array candidates;
    arena_mark start;
    attacked_text untouched; /* what words are weighed in, however late */
} search;

static bool search_begin(search *s, attempt *a, hiding *hide, error *err)
{
    *s = (search){a, hide, .start = arena_here(&a->scratch)};
    for (size_t word = 0; word < a->text->words.count; word++)
        if (word_may_change(a, word) && !array_push(&s->words, (ranked_word){.word = word}, err))
            return false;
    return attacked_open(&s->untouched, a->text->original, a->text->partner, err);
}

static bool search_end(search *s, bool ok)
{
    array_free(&s->words);
    array_free(&s->candidates);
    attacked_free(&s->untouched);
    return ok;
}

static void drop_repeats(candidate_array *all)
{
    if (all->count == 0)
        return;
    qsort(all->items, all->count, sizeof *all->items, candidate_text_order);
    size_t kept = 1;
    for (size_t i = 1; i < all->count; i++)
        if (!str_equal(all->items[i].edit.replacement, all->items[kept - 1].edit.replacement))
            all->items[kept++] = all->items[i];
    all->count = kept;
}

/* Replaces the candidates with those for `word`, in the order of their texts. A word has a random
 * stream of its own, so they do not depend on what was proposed before. */
static bool find_candidates(search *s, size_t word, error *err)
{
    attempt *a = s->attempt;
    arena_rewind(&a->scratch, s->start);
    s->candidates.count = 0;
    proposals p = {a,
                   attacked_edit(a->text, a->text->words.items[word], attacked_word(a->text, word)),
                   rng_stream(a->seed, word), &s->candidates};
    const transformation *all = a->attack->recipe->transformations;
    for (const transformation *t = all; t < all + MOST_TRANSFORMATIONS && t->propose; t++)
        if (!t->propose(&p, t, err))
            return false;
    drop_repeats(&s->candidates);
    return apply_constraints(a, word, &s->candidates, err) && attempt_check_clock(a, err);
}

static bool adopt(attempt *a, size_t word, const candidate *c, error *err)
{
    a->best = *c;
    return attacked_change(a->text, a->text->words.items[word], c->edit.replacement, err);
}

/* ---- Ranking ---- */

static edit with_unknown(const attacked_text *t, size_t word)
{
    return attacked_edit(t, t->words.items[word], str_of("[UNK]"));
}

/* A space goes with the word, unless the text ends there. */
static edit without_word(const attacked_text *t, size_t word)
{
    span gone = t->words.items[word];
    if (gone.end < t->original.size && word == 0)
        gone.end += t->original.data[gone.end] == ' ';
    else if (gone.end < t->original.size)
        gone.start -= t->original.data[gone.start - 1] == ' ';
    return attacked_edit(t, gone, str_of(""));
}

/* PWWS multiplies the softmax of the hidden scores by the `best` among a word's candidates. The
 * softmax divides all words by the same sum, so their order needs only its numerator. */
static void set_importance(const search *s, ranked_word *w, score_range best)
{
    w->low = s->weighted ? exp((double)w->hidden.low) * best.low : w->hidden.low;
    w->high = s->weighted ? exp((double)w->hidden.high) * best.high : w->hidden.high;
}

static bool hide_each(search *s, error *err)
{
    s->candidates.count = 0;
    ARRAY_EACH (w, &s->words)
        if (!array_push(&s->candidates, (candidate){.edit = s->hide(&s->untouched, w->word)}, err))
            return false;
    if (!attempt_screen(s->attempt, s->candidates.items, s->candidates.count, err))
        return false;
    for (size_t i = 0; i < s->words.count; i++) {
        ranked_word *w = &s->words.items[i];
        w->hidden = s->candidates.items[i].range;
        w->unweighed = s->weighted;
        set_importance(s, w, (score_range){0, 1});
    }
    return true;
}

/* The best score among a word's candidates in the original text. */
static bool weigh(search *s, size_t word, bool exactly, score_range *best, error *err)
{
    attempt *a = s->attempt;
    attacked_text *current = a->text;
    a->text = &s->untouched;
    const bool ok = find_candidates(s, word, err) &&
                    attempt_screen(a, s->candidates.items, s->candidates.count, err) &&
                    (!exactly || attempt_find_best(a, &s->candidates, err));
    a->text = current;
    *best = (score_range){};
    ARRAY_EACH (c, &s->candidates)
        *best = (score_range){fmaxf(best->low, c->range.low), fmaxf(best->high, c->range.high)};
    return ok;
}

/* Narrows a word's importance: first by screening its candidates, and then to a point. */
static bool narrow(search *s, ranked_word *w, error *err)
{
    const bool exactly = !w->unweighed;
    candidate hidden = {.edit = s->hide(&s->untouched, w->word), .range = w->hidden};
    score_range best = {};
    if ((exactly && !attempt_probe(s->attempt, &hidden, 1, err)) ||
        (s->weighted && !weigh(s, w->word, exactly, &best, err)))
        return false;
    w->hidden = hidden.range;
    w->unweighed = false;
    set_importance(s, w, best);
    return true;
}

/* Of equal ones, the first in the text. */
static bool outranks(const ranked_word *a, const ranked_word *b)
{
    return a->high != b->high ? a->high > b->high : a->word < b->word;
}

/* Moves a word down the heap, until it outranks both below it. */
static void sink(search *s, size_t at)
{
    ranked_word *heap = s->words.items;
    const ranked_word sinking = heap[at];
    for (size_t below; (below = 2 * at + 1) < s->words.count; at = below) {
        below += below + 1 < s->words.count && outranks(&heap[below + 1], &heap[below]);
        if (!outranks(&heap[below], &sinking))
            break;
        heap[at] = heap[below];
    }
    heap[at] = sinking;
}

/* Of the word at the top of the heap. */
static bool surely_leads(const search *s)
{
    const ranked_word *heap = s->words.items;
    for (size_t below = 1; heap->low < heap->high && below < min_size(3, s->words.count); below++)
        if (heap[below].high >= heap->low)
            return false;
    return true;
}

/* ---- Greedy search ---- */

/* Adopts the best or, of the successes that lead the list, the most similar. */
static bool try_word(search *s, size_t word, error *err)
{
    attempt *a = s->attempt;
    if (!find_candidates(s, word, err) || !attempt_compare(a, &s->candidates, a->best.merit, err))
        return false;
    candidate *sorted = s->candidates.items;
    const bool better = s->candidates.count > 0 && sorted->merit > a->best.merit;
    if (!better)
        return true;
    size_t successes = 0;
    while (successes < s->candidates.count && sorted[successes].succeeds)
        successes++;
    const candidate *chosen = most_similar(a, word, sorted, successes ?: 1, err);
    return chosen && adopt(a, word, chosen, err);
}

/* A word is looked into only once its upper bound leads, so an early success spares the others. */
static bool climb(search *s, error *err)
{
    for (size_t at = s->words.count / 2; at-- > 0;)
        sink(s, at);
    bool ok = true;
    while (ok && s->words.count > 0 && !attempt_is_over(s->attempt)) {
        ranked_word *top = s->words.items;
        if (surely_leads(s)) {
            ok = try_word(s, top->word, err);
            *top = s->words.items[--s->words.count];
        } else {
            ok = narrow(s, top, err);
        }
        sink(s, 0);
    }
    return ok;
}

static bool search_by_hiding(attempt *a, hiding *hide, error *err)
{
    search s;
    bool ok = search_begin(&s, a, hide, err);
    if (ok && attempt_spend(a, s.words.count) == s.words.count)
        ok = hide_each(&s, err) && climb(&s, err);
    return search_end(&s, ok);
}

bool search_by_unknown(attempt *a, error *err)
{
    return search_by_hiding(a, with_unknown, err);
}

bool search_by_deletion(attempt *a, error *err)
{
    return search_by_hiding(a, without_word, err);
}

/* Counts the queries of PWWS's whole ranking, and drops the words that have no candidate. */
static bool pay_for_ranking(search *s, error *err)
{
    size_t kept = 0;
    for (size_t i = 0; i < s->words.count && !attempt_is_over(s->attempt); i++) {
        if (!find_candidates(s, s->words.items[i].word, err))
            return false;
        attempt_spend(s->attempt, 1 + s->candidates.count);
        if (s->candidates.count > 0)
            s->words.items[kept++] = s->words.items[i];
    }
    s->words.count = attempt_is_over(s->attempt) ? 0 : kept;
    return true;
}

bool search_by_weighted_saliency(attempt *a, error *err)
{
    search s;
    const bool begun = search_begin(&s, a, with_unknown, err);
    s.weighted = true;
    return search_end(&s,
                      begun && pay_for_ranking(&s, err) && hide_each(&s, err) && climb(&s, err));
}

/* ---- One word ---- */

bool search_one_word(attempt *a, error *err)
{
    search s;
    candidate best = {.merit = -INFINITY};
    size_t best_word = 0;
    arena kept = {};
    bool ok = search_begin(&s, a, nullptr, err);
    for (size_t i = 0; ok && i < s.words.count && !attempt_is_over(a); i++) {
        ok = find_candidates(&s, s.words.items[i].word, err) &&
             attempt_compare(a, &s.candidates, best.merit, err);
        const candidate *c = s.candidates.items;
        if (!ok || s.candidates.count == 0 || isinf(c->merit) || candidate_order(c, &best) >= 0)
            continue;
        best = *c;
        best_word = s.words.items[i].word;
        ok = (best.edit.replacement.data = arena_copy(&kept, c->edit.replacement, err));
    }
    ok = ok && (isinf(best.merit) || adopt(a, best_word, &best, err));
    arena_free(&kept);
    return search_end(&s, ok);
}
