#include "attacks/constraints.h"

#include "attacks/recipes.h"
#include "base/numbers.h"
#include "base/utf8.h"
#include "text/edit_distance.h"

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
    str context[TAGGED_BEFORE + 1 + TAGGED_AFTER] = {};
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
    buffer edited = {};
    const bool ok =
        edit_apply(e, &edited, err) &&
        within_edit_distance(t->original, buffer_str(&edited), limit, &a->scratch, near, err);
    array_free(&edited);
    return ok;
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
