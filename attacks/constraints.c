#include "attacks/constraints.h"

#include "attacks/edit_distance.h"
#include "attacks/recipes.h"
#include "base/numbers.h"
#include "base/utf8.h"
#include "models/roberta/sentence.h"

/* The words that the tagger is shown around the one in question. */
enum { TAGGED_BEFORE = 4, TAGGED_AFTER = 3 };

bool word_may_change(const attempt *a, size_t word)
{
    const str spelling = attacked_word(a->text, word);
    size_t missing = a->attack->recipe->constraints.shortest_word;
    for (size_t at = 0; at < spelling.size && missing > 0; missing--)
        utf8_next(spelling, &at);
    return missing == 0 && !is_stop_word(&a->attack->stop_words, spelling);
}

/* ---- Part of speech ---- */

/* Of `spelling` in the place of `word`, among the original's words. */
static part_of_speech tag_in_place(const attempt *a, size_t word, str spelling)
{
    const size_t before = min_size(word, TAGGED_BEFORE);
    const size_t count = before + min_size(a->text->words.count - word, 1 + TAGGED_AFTER);
    str context[TAGGED_BEFORE + 1 + TAGGED_AFTER] = {0};
    for (size_t i = 0; i < count; i++)
        context[i] = i == before ? spelling : attacked_word(a->text, word - before + i);

    /* TextAttack reads the tag of the first word with that spelling. */
    size_t place = 0;
    while (place < before && !str_equal(context[place], spelling))
        place++;
    part_of_speech tags[TAGGED_BEFORE + 1];
    tagger_tag(a->attack->tagger, context, count, place + 1, tags);
    return tags[place] == POS_VERB ? POS_NOUN : tags[place];
}

/* ---- Edit distance ---- */

/* In bytes, which are at least as many as characters. */
static size_t distance_at_most(str a, str b)
{
    size_t same = 0, shorter = min_size(a.size, b.size);
    while (same < shorter && a.data[same] == b.data[same])
        same++;
    for (size_t i = 1; same < shorter && a.data[a.size - i] == b.data[b.size - i]; i++)
        same++;
    return max_size(a.size, b.size) - same;
}

/* The sum over the changes settles most cases, without a look at the rest of the text. */
static bool is_near_original(attempt *a, size_t word, const edit *e, size_t limit, bool *near,
                             error *err)
{
    const attacked_text *t = a->text;
    size_t bound = distance_at_most(attacked_word(t, word), e->replacement);
    for (size_t i = 0; i < t->changes.count; i++) {
        const change *c = &t->changes.items[i];
        bound += distance_at_most(str_slice(t->original, c->start, c->end), c->replacement);
    }
    if ((*near = bound <= limit))
        return true;
    buffer edited = {0};
    const bool ok =
        edit_apply(e, &edited, err) &&
        within_edit_distance(t->original, buffer_str(&edited), limit, &a->scratch, near, err);
    array_free(&edited);
    return ok;
}

/* ---- Sentence similarity ---- */

float vector_cosine(const float *a, const float *b, size_t width)
{
    double squared_distance = 0;
    for (size_t i = 0; i < width; i++)
        squared_distance += (double)(a[i] - b[i]) * (a[i] - b[i]);
    return (float)(1 - squared_distance / 2);
}

/* Bytes of the original, from the start of a word to the end of one. */
static span window_around(const attacked_text *t, size_t word, size_t window)
{
    const size_t size = window ?: t->words.count;
    const size_t first = min_size(word - min_size(word, size / 2), t->words.count - size);
    return (span){t->words.items[first].start, t->words.items[first + size - 1].end};
}

static bool measure_similarity(attempt *a, size_t word, const sentence_constraint *rule,
                               candidate *candidates, size_t count, error *err)
{
    const span was = window_around(a->text, word, rule->window);
    const span is = {attacked_place(a->text, was.start), attacked_place(a->text, was.end)};
    const str current = buffer_str(&a->text->current);
    const size_t width = a->attack->embedder->config.width;
    str *texts = arena_alloc(&a->scratch, count + 1, sizeof *texts, err);
    float *vectors = arena_alloc(&a->scratch, count + 1, width * sizeof *vectors, err);
    if (!texts || !vectors)
        return false;

    texts[count] = rule->against_previous ? str_slice(current, is.start, is.end)
                                          : str_slice(a->text->original, was.start, was.end);
    buffer window = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        const edit *e = &candidates[i].edit;
        const edit within = {.base = str_slice(current, is.start, is.end),
                             .start = e->start - is.start,
                             .end = e->end - is.start,
                             .replacement = e->replacement};
        ok = edit_apply(&within, &window, err) &&
             (texts[i].data = arena_copy(&a->scratch, buffer_str(&window), err));
        texts[i].size = window.count;
    }
    array_free(&window);
    ok =
        ok && sentence_vectors(a->attack->embedder, PRECISION_FP32, texts, count + 1, vectors, err);
    for (size_t i = 0; ok && i < count; i++)
        candidates[i].similarity =
            vector_cosine(vectors + i * width, vectors + count * width, width);
    return ok;
}

static bool keep_similar(attempt *a, size_t word, candidate_array *candidates, error *err)
{
    const sentence_constraint *rule = &a->attack->recipe->constraints.sentence;
    if (rule->cosine == 0 || a->text->words.count < rule->window || candidates->count == 0)
        return true;
    if (!measure_similarity(a, word, rule, candidates->items, candidates->count, err))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < candidates->count; i++)
        if (candidates->items[i].similarity >= rule->cosine)
            candidates->items[kept++] = candidates->items[i];
    candidates->count = kept;
    return true;
}

/* ---- All, the cheapest first ---- */

bool apply_constraints(attempt *a, size_t word, candidate_array *candidates, error *err)
{
    const constraints *rules = &a->attack->recipe->constraints;
    const bool tagged = rules->same_part_of_speech && candidates->count > 0;
    const part_of_speech tag =
        tagged ? tag_in_place(a, word, attacked_word(a->text, word)) : POS_OTHER;
    size_t kept = 0;
    for (size_t i = 0; i < candidates->count; i++) {
        const candidate *c = &candidates->items[i];
        bool stands = (rules->word_cosine == 0 || c->word_cosine >= rules->word_cosine) &&
                      (!tagged || tag_in_place(a, word, c->edit.replacement) == tag);
        if (stands && rules->edit_distance > 0 &&
            !is_near_original(a, word, &c->edit, rules->edit_distance, &stands, err))
            return false;
        if (stands)
            candidates->items[kept++] = *c;
    }
    candidates->count = kept;
    return keep_similar(a, word, candidates, err);
}
