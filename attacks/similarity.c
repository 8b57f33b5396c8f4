#include "attacks/similarity.h"

#include <math.h>

#include "attacks/recipes.h"
#include "base/numbers.h"

/* A cosine from int8 decides only when it is farther than this from what it is compared with.
 * MiniLM's differ from fp32's with a standard deviation of 0.004. */
static constexpr float int8_doubt = 0.025F;

float vector_cosine(const float *a, const float *b, size_t width)
{
    double squared_distance = 0;
    for (size_t i = 0; i < width; i++)
        squared_distance += (double)(a[i] - b[i]) * (a[i] - b[i]);
    return (float)(1 - squared_distance / 2);
}

/* nullptr if none applies to this text. */
static const sentence_constraint *rule_of(const attempt *a)
{
    const sentence_constraint *rule = &a->attack->recipe->constraints.sentence;
    return rule->cosine > 0 && a->text->words.count >= rule->window ? rule : nullptr;
}

/* Bytes of the original, from the start of a word to the end of one. */
static span window_around(const attacked_text *t, size_t word, size_t window)
{
    const size_t size = window ?: t->words.count;
    const size_t first = min_size(word - min_size(word, size / 2), t->words.count - size);
    return (span){t->words.items[first].start, t->words.items[first + size - 1].end};
}

/* Measures anew those whose similarity so far is within `reach` of `level`. */
static bool measure(attempt *a, size_t word, precision p, float level, float reach,
                    candidate *candidates, size_t count, error *err)
{
    const sentence_constraint *rule = rule_of(a);
    const span was = window_around(a->text, word, rule->window);
    const span is = {attacked_place(a->text, was.start), attacked_place(a->text, was.end)};
    const str window = str_slice(buffer_str(&a->text->current), is.start, is.end);
    const size_t width = victim_classifier(a->attack->embedder)->outputs;
    const arena_mark mark = arena_here(&a->scratch);
    edit *edits = arena_alloc(&a->scratch, count + 1, sizeof *edits, err);
    size_t *chosen = arena_alloc(&a->scratch, count, sizeof *chosen, err);
    float *vectors = arena_alloc(&a->scratch, count + 1, width * sizeof *vectors, err);
    if (!edits || !chosen || !vectors)
        return false;

    size_t taken = 0;
    for (size_t i = 0; i < count; i++) {
        const edit *e = &candidates[i].edit;
        if (fabsf(candidates[i].similarity - level) > reach)
            continue;
        edits[taken] =
            (edit){window, e->start - is.start, e->end - is.start, e->replacement, nullptr};
        chosen[taken++] = i;
    }
    edits[taken] = unedited(
        rule->against_previous ? window : str_slice(a->text->original, was.start, was.end));
    const bool ok =
        taken == 0 || victim_query(a->attack->embedder, p, edits, taken + 1, vectors, nullptr, err);
    for (size_t i = 0; ok && i < taken; i++)
        candidates[chosen[i]].similarity =
            vector_cosine(vectors + i * width, vectors + taken * width, width);
    arena_rewind(&a->scratch, mark);
    return ok;
}

bool keep_similar(attempt *a, size_t word, candidate_array *candidates, error *err)
{
    const sentence_constraint *rule = rule_of(a);
    candidate *items = candidates->items;
    const size_t count = candidates->count;
    if (!rule || count == 0)
        return true;
    if (!measure(a, word, a->attack->embedding, 0, INFINITY, items, count, err) ||
        !measure(a, word, PRECISION_FP32, rule->cosine, int8_doubt, items, count, err))
        return false;
    candidates->count = 0;
    for (size_t i = 0; i < count; i++)
        if (items[i].similarity >= rule->cosine)
            items[candidates->count++] = items[i];
    return true;
}

static const candidate *leader(const candidate *candidates, size_t count)
{
    const candidate *best = candidates;
    for (size_t i = 1; i < count; i++)
        if (candidates[i].similarity > best->similarity)
            best = &candidates[i];
    return best;
}

const candidate *most_similar(attempt *a, size_t word, candidate *candidates, size_t count,
                              error *err)
{
    const float lead = leader(candidates, count)->similarity;
    size_t contenders = 0;
    for (size_t i = 0; i < count; i++)
        contenders += lead - candidates[i].similarity <= int8_doubt;
    const bool settled = !rule_of(a) || contenders == 1 ||
                         measure(a, word, PRECISION_FP32, lead, int8_doubt, candidates, count, err);
    return settled ? leader(candidates, count) : nullptr;
}
