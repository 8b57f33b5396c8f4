#include "attacks/searches.h"

#include <math.h>

#include "attacks/recipes.h"

/* A word that may change. */
typedef struct {
    size_t word;
    double importance;
    bool unweighed; /* its importance is so far only an upper bound */
} ranked_word;

typedef struct {
    attempt *attempt;
    ARRAY(ranked_word) words; /* those still to try; climb makes a heap of them */
    candidate_array candidates;
    arena_mark start;
    attacked_text untouched; /* what words are weighed in, however late */
} search;

static bool search_begin(search *s, attempt *a, error *err)
{
    *s = (search){.attempt = a, .start = arena_here(&a->scratch)};
    for (size_t word = 0; word < a->text->words.count; word++)
        if (word_may_change(a, word) && !array_push(&s->words, (ranked_word){.word = word}, err))
            return false;
    return true;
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

/* Sets each word's importance to the score of the text with that word hidden. */
static bool hide_each(search *s, edit (*hide)(const attacked_text *, size_t), error *err)
{
    s->candidates.count = 0;
    for (size_t i = 0; i < s->words.count; i++)
        if (!array_push(&s->candidates,
                        (candidate){.edit = hide(s->attempt->text, s->words.items[i].word)}, err))
            return false;
    if (!attempt_probe(s->attempt, s->candidates.items, s->candidates.count, err))
        return false;
    for (size_t i = 0; i < s->words.count; i++)
        s->words.items[i].importance = s->candidates.items[i].merit;
    return true;
}

/* Multiplies a word's importance by the best score among its candidates in the original text. */
static bool weigh(search *s, ranked_word *w, error *err)
{
    attempt *a = s->attempt;
    attacked_text *current = a->text;
    a->text = &s->untouched;
    const bool ok = find_candidates(s, w->word, err) &&
                    attempt_probe(a, s->candidates.items, s->candidates.count, err);
    a->text = current;
    float best = 0;
    for (size_t i = 0; ok && i < s->candidates.count; i++)
        best = fmaxf(best, s->candidates.items[i].merit);
    w->importance *= best;
    w->unweighed = false;
    return ok;
}

/* Of equal ones, the first in the text. */
static bool outranks(const ranked_word *a, const ranked_word *b)
{
    return a->importance != b->importance ? a->importance > b->importance : a->word < b->word;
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

/* ---- Greedy search ---- */

/* Adopts the best or, of the successes that lead the list, the most similar. */
static bool try_word(search *s, size_t word, error *err)
{
    attempt *a = s->attempt;
    if (!find_candidates(s, word, err) || !attempt_compare(a, &s->candidates, err))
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

/* A word is weighed only once its upper bound leads, so an early success spares the others. */
static bool climb(search *s, error *err)
{
    for (size_t at = s->words.count / 2; at-- > 0;)
        sink(s, at);
    bool ok = true;
    while (ok && s->words.count > 0 && !attempt_is_over(s->attempt)) {
        ranked_word *top = s->words.items;
        if (top->unweighed) {
            ok = weigh(s, top, err);
        } else {
            ok = try_word(s, top->word, err);
            *top = s->words.items[--s->words.count];
        }
        sink(s, 0);
    }
    return ok;
}

static bool search_by_hiding(attempt *a, edit (*hide)(const attacked_text *, size_t), error *err)
{
    search s;
    bool ok = search_begin(&s, a, err);
    if (ok && attempt_spend(a, s.words.count) == s.words.count)
        ok = hide_each(&s, hide, err) && climb(&s, err);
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

/* The softmax divides all words by the same sum, so their order needs only its numerator. No score
 * exceeds 1, which makes that numerator an upper bound of the product. */
bool search_by_weighted_saliency(attempt *a, error *err)
{
    search s;
    const bool ok = search_begin(&s, a, err) &&
                    attacked_open(&s.untouched, a->text->original, a->text->partner, err) &&
                    pay_for_ranking(&s, err) && hide_each(&s, with_unknown, err);
    for (size_t i = 0; ok && i < s.words.count; i++) {
        s.words.items[i].importance = exp(s.words.items[i].importance);
        s.words.items[i].unweighed = true;
    }
    return search_end(&s, ok && climb(&s, err));
}

/* ---- One word ---- */

bool search_one_word(attempt *a, error *err)
{
    search s;
    candidate best = {.merit = -INFINITY};
    size_t best_word = 0;
    arena kept = {};
    bool ok = search_begin(&s, a, err);
    for (size_t i = 0; ok && i < s.words.count && !attempt_is_over(a); i++) {
        ok = find_candidates(&s, s.words.items[i].word, err) &&
             attempt_compare(a, &s.candidates, err);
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
