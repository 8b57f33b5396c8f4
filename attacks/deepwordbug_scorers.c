/* How much each token matters. F is the probability of the label that the whole text gets, x_i the
 * token that the victim reads in place i, and F of no tokens is one over the number of labels. */
#include <math.h>

#include "attacks/deepwordbug.h"
#include "base/numbers.h"

/* A Char-CNN shares work among the texts of one query, so more at once are cheaper. */
enum { ASKED_AT_ONCE = 1024, ASKED_AGAINST_THE_CLOCK = 32 };

/* In double precision, since a float cannot tell a confident victim's answers apart. */
static double probability_of(const victim *v, const float *logits, int label)
{
    const int output = victim_deciding_output(v);
    if (output >= 0)
        return 1 / (1 + exp((double)(label ? -logits[output] : logits[output])));
    double sum = 0;
    for (size_t i = 0; i < victim_classifier(v)->outputs; i++)
        sum += exp((double)logits[i] - logits[label]);
    return 1 / sum;
}

/* Fills in F of each, unless a budget runs out. */
static bool measure(attempt *a, const edit *edits, size_t count, double *f, error *err)
{
    const size_t outputs = victim_classifier(a->victim)->outputs;
    const size_t step = a->attack->time_budget > 0 ? ASKED_AGAINST_THE_CLOCK : ASKED_AT_ONCE;
    float *logits = arena_alloc(&a->scratch, min_size(step, count), outputs * sizeof *logits, err);
    if (!logits)
        return false;
    attempt_spend(a, count);
    for (size_t first = 0; first < count && !attempt_is_over(a); first += step) {
        const size_t size = min_size(step, count - first);
        if (!victim_query(a->victim, a->attack->probes, edits + first, size, logits, nullptr,
                          err) ||
            !attempt_check_clock(a, err))
            return false;
        for (size_t i = 0; i < size; i++)
            f[first + i] = probability_of(a->victim, logits + i * outputs, a->best.answer.label);
    }
    return true;
}

static edit replacing(const bug_target *t, size_t start, size_t end, str replacement)
{
    return (edit){t->text, start, end, replacement, t->attempt->text->partner};
}

/* -F(x with x_i unknown), which ranks as the fall from F(x) does. */
static bool score_replace_one(bug_target *t, double *scores, error *err)
{
    arena *scratch = &t->attempt->scratch;
    edit *edits = arena_alloc(scratch, t->tokens.count, sizeof *edits, err);
    double *f = arena_zalloc(scratch, t->tokens.count, sizeof *f, err);
    if (!edits || !f)
        return false;
    const str unknown = str_of(t->alphabet ? BLANK_CHARACTER : "[UNK]");
    const located_token *tokens = t->tokens.items;
    size_t count = 0;
    for (size_t i = 0; i < t->tokens.count; i++)
        if (tokens[i].known)
            edits[count++] = replacing(t, tokens[i].at.start, tokens[i].at.end, unknown);
    if (!measure(t->attempt, edits, count, f, err))
        return false;
    for (size_t i = 0; i < t->tokens.count; i++)
        if (tokens[i].known)
            scores[i] = -*f++;
    return true;
}

/* x_0 to x_i. Characters are read from the end, so it is the text's beginning that goes. */
static edit head_up_to(const bug_target *t, size_t i)
{
    const span at = t->tokens.items[i].at;
    return t->alphabet ? replacing(t, 0, at.start, str_of(""))
                       : replacing(t, at.end, t->text.size, str_of(""));
}

/* x_i to the last. Words move up, but characters keep their columns, after i of the `blanks`. */
static edit tail_from(const bug_target *t, size_t i, str blanks)
{
    const span at = t->tokens.items[i].at;
    return t->alphabet ? replacing(t, at.end, t->text.size,
                                   str_slice(blanks, 0, i * strlen(BLANK_CHARACTER)))
                       : replacing(t, 0, at.start, str_of(""));
}

/* Adds what F gains by each token, as they join one at a time: from the first, or from the last. */
static bool add_gains(bug_target *t, bool from_first, double *scores, error *err)
{
    attempt *a = t->attempt;
    const size_t count = t->tokens.count;
    edit *edits = arena_alloc(&a->scratch, count, sizeof *edits, err);
    double *f = arena_zalloc(&a->scratch, count + 1, sizeof *f, err); /* of so many tokens */
    buffer blanks = {};
    bool ok = edits && f;
    for (size_t i = 0; ok && t->alphabet && i < count; i++)
        ok = buffer_append(&blanks, str_of(BLANK_CHARACTER), err);
    for (size_t n = 0; ok && n < count; n++)
        edits[n] = from_first ? head_up_to(t, n) : tail_from(t, count - 1 - n, buffer_str(&blanks));
    ok = ok && measure(a, edits, count, f + 1, err);
    array_free(&blanks);
    if (!ok)
        return false;

    const size_t labels = victim_label_count(a->victim);
    f[0] = 1 / (double)labels;
    for (size_t n = 0; n < count; n++)
        scores[from_first ? n : count - 1 - n] += f[n + 1] - f[n];
    return true;
}

/* The gradient of the loss at each token's input vector, in the pass; nullptr if that failed. */
static const float *input_gradient(pass *p, const word_bug *bug, const example *x)
{
    const trainable *m = bug->model;
    const tensor no_shift = tensor_zeros(p, x->count, m->embedding_width);
    const outcome o =
        p->failed ? (outcome){} : m->forward(p, m->model, x, 1, no_shift.data, nullptr);
    if (p->failed)
        return nullptr;
    const loss_gradients d = bug->loss.ascent(p, bug->loss.context, &o);
    return p->failed ? nullptr : m->backward(p, m->model, &o, d.logits, d.features);
}

/* The squared length of that gradient. */
static bool score_gradient(bug_target *t, double *scores, error *err)
{
    const attempt *a = t->attempt;
    const classifier *c = victim_classifier(a->victim);
    const trainable *m = a->attack->bug->model;
    id_array ids = {};
    bool truncated, ok = c->tokenize(c->model, t->text, &ids, &truncated, err);
    if (ok) {
        pass p = pass_begin(m->runtime, PRECISION_FP32, m->runtime->threads);
        p.recording = true;
        const float *g = input_gradient(&p, a->attack->bug,
                                        &(example){ids.items, ids.count, a->best.answer.label});
        for (size_t i = 0; !p.failed && i < ids.count * m->embedding_width; i++)
            scores[i / m->embedding_width] += (double)g[i] * g[i];
        ok = pass_end(&p, err);
    }
    for (size_t i = 0; ok && i < ids.count; i++)
        ok = isfinite(scores[i]) ||
             FAIL(err, ERROR_FORMAT, "%s: the model's gradient is not finite", c->name);
    array_free(&ids);
    return ok;
}

bool score_tokens(bug_target *t, double *scores, error *err)
{
    const bug_scorer scorer = t->attempt->attack->bug->scorer;
    switch (scorer) {
    case SCORER_RANDOM:
        for (size_t i = 0; i < t->tokens.count; i++)
            scores[i] = rng_uniform(&t->random);
        return true;
    case SCORER_GRADIENT:
        return score_gradient(t, scores, err);
    case SCORER_REPLACE_ONE:
        return score_replace_one(t, scores, err);
    default:
        return (scorer == SCORER_TAIL || add_gains(t, true, scores, err)) &&
               (scorer == SCORER_HEAD || add_gains(t, false, scores, err));
    }
}
