#include "attacks/deepwordbug.h"

#include "base/numbers.h"

/* Narrows t->text to its tokens, so that a query's cost does not grow with what goes unread. */
static void keep_what_is_read(bug_target *t)
{
    const located_token *first = t->tokens.items, *last = first + t->tokens.count - 1;
    const size_t start = min_size(first->at.start, last->at.start);
    t->text = str_slice(t->text, start, max_size(first->at.end, last->at.end));
    for (located_token *token = t->tokens.items; token <= last; token++)
        token->at = (span){token->at.start - start, token->at.end - start};
}

/* Unless the victim says how it splits a text, they are the words, and all count as known. */
static bool find_tokens(bug_target *t, error *err)
{
    const classifier *c = victim_classifier(t->attempt->victim);
    const attacked_text *text = t->attempt->text;
    if (c->locate) {
        const bool ok = c->locate(c->model, t->text, &t->tokens, err);
        if (t->tokens.count > 0)
            keep_what_is_read(t);
        return ok;
    }
    for (size_t i = 0; i < text->words.count; i++)
        if (!array_push(&t->tokens, ((located_token){text->words.items[i], true}), err))
            return false;
    return true;
}

typedef struct {
    double score;
    size_t index;
} ranked_token;

/* Of equal scores, the token that is read first wins. */
static int best_first(const void *left, const void *right)
{
    const ranked_token *a = left, *b = right;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static bool change_best(bug_target *t, const double *scores, error *err)
{
    attempt *a = t->attempt;
    ranked_token *ranking = arena_alloc(&a->scratch, t->tokens.count, sizeof *ranking, err);
    if (!ranking)
        return false;
    size_t known = 0;
    for (size_t i = 0; i < t->tokens.count; i++)
        if (t->tokens.items[i].known)
            ranking[known++] = (ranked_token){scores[i], i};
    qsort(ranking, known, sizeof *ranking, best_first);

    const size_t offset = (size_t)(t->text.data - a->text->original.data);
    buffer changed = {};
    bool ok = true;
    for (size_t i = 0; ok && i < min_size(known, a->attack->bug->budget); i++) {
        const span at = t->tokens.items[ranking[i].index].at;
        const str token = str_slice(t->text, at.start, at.end);
        ok = transform_token(t, token, &changed, err) &&
             (str_equal(token, buffer_str(&changed)) ||
              attacked_change(a->text, (span){offset + at.start, offset + at.end},
                              buffer_str(&changed), err));
    }
    array_free(&changed);
    return ok;
}

static bool score_and_change(bug_target *t, error *err)
{
    attempt *a = t->attempt;
    double *scores = arena_zalloc(&a->scratch, t->tokens.count, sizeof *scores, err);
    if (!scores || !score_tokens(t, scores, err))
        return false;
    /* One more query judges the result. */
    return attempt_is_over(a) || attempt_spend(a, 1) == 0 || change_best(t, scores, err);
}

bool search_word_bug(attempt *a, error *err)
{
    bug_target t = {
        .attempt = a,
        .text = a->text->original,
        .alphabet = victim_classifier(a->victim)->alphabet,
        .random = {a->seed},
    };
    const bool ok = find_tokens(&t, err) && (t.tokens.count == 0 || score_and_change(&t, err));
    array_free(&t.tokens);
    return ok;
}
