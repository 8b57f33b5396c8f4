/* The transformations that replace a whole word. */
#include "attacks/transformations.h"
#include "base/numbers.h"
#include "models/roberta/masked_lm.h"
#include "text/characters.h"

/* Of the likeliest tokens, some are punctuation, which does not count towards the most. */
enum { TOKENS_FOR_A_FILL = 4 };

bool propose(proposals *p, str replacement, float word_cosine, error *err)
{
    if (str_equal(replacement, p->place.replacement))
        return true;
    candidate c = {.edit = p->place, .word_cosine = word_cosine};
    c.edit.replacement =
        (str){arena_copy(&p->attempt->scratch, replacement, err), replacement.size};
    return c.edit.replacement.data && array_push(p->found, c, err);
}

typedef enum { CASE_OTHER, CASE_LOWER, CASE_UPPER, CASE_CAPITALISED } word_case;

static word_case case_of(str word)
{
    size_t lower = 0, upper = 0, characters = 0;
    bool starts_upper = false;
    for (size_t at = 0; at < word.size; characters++) {
        const utf8proc_category_t category = utf8proc_category(utf8_next(word, &at));
        lower += category == UTF8PROC_CATEGORY_LL;
        upper += category == UTF8PROC_CATEGORY_LU;
        starts_upper |= characters == 0 && upper > 0;
    }
    if (lower > 0)
        return upper == 0 ? CASE_LOWER : upper == 1 && starts_upper ? CASE_CAPITALISED : CASE_OTHER;
    return upper > 0 && characters > 1 ? CASE_UPPER : CASE_OTHER;
}

static bool write_in_case(str word, word_case wanted, buffer *out, error *err)
{
    out->count = 0;
    for (size_t at = 0; at < word.size;) {
        const bool upper = wanted == CASE_UPPER || (wanted == CASE_CAPITALISED && at == 0);
        const int32_t c = utf8_next(word, &at);
        const int32_t written = upper ? utf8proc_toupper(c) : utf8proc_tolower(c);
        if (!utf8_append(out, written, err))
            return false;
    }
    return true;
}

static bool swap_from_thesaurus(proposals *p, size_t most, word_case wanted, error *err)
{
    synonym_array synonyms = {};
    buffer spelling = {};
    bool ok =
        thesaurus_find(p->attempt->attack->thesaurus, p->place.replacement, most, &synonyms, err);
    for (size_t i = 0; ok && i < synonyms.count; i++) {
        str word = synonyms.items[i].word;
        if (wanted != CASE_OTHER) {
            ok = write_in_case(word, wanted, &spelling, err);
            word = buffer_str(&spelling);
        }
        ok = ok && propose(p, word, synonyms.items[i].cosine, err);
    }
    array_free(&synonyms);
    array_free(&spelling);
    return ok;
}

bool swap_synonyms(proposals *p, const transformation *how, error *err)
{
    return swap_from_thesaurus(p, how->most ?: SIZE_MAX, CASE_OTHER, err);
}

bool swap_neighbours(proposals *p, const transformation *how, error *err)
{
    return swap_from_thesaurus(p, how->most, case_of(p->place.replacement), err);
}

/* A token as a word, without the mark of where it stands in one. Empty unless it is one word. */
static str word_of_token(str token)
{
    const size_t mark = str_starts_with(token, "##") ? 2 : str_starts_with(token, " ");
    token = str_slice(token, mark, token.size);
    size_t at = 0;
    const span first = next_attackable_word(token, &at);
    const bool one = first.end > 0 && next_attackable_word(token, &at).end == 0;
    return str_slice(token, 0, one ? token.size : 0);
}

/* That leaves out numbers, and special tokens such as [UNK] and <s>. */
static bool is_plain_word(str word)
{
    size_t at = 0;
    if (next_attackable_word(word, &at).start > 0)
        return false;
    for (at = 0; at < word.size;)
        if (is_letter(utf8_next(word, &at)))
            return true;
    return false;
}

bool swap_fills(proposals *p, const transformation *how, error *err)
{
    encoder *mlm = p->attempt->attack->mlm;
    const size_t top = min_size(how->most * TOKENS_FOR_A_FILL, mlm->weights.words.table->shape[0]);
    mask_fill *fills = arena_alloc(&p->attempt->scratch, top, sizeof *fills, err);
    edit gap = p->place;
    gap.replacement = str_of("");
    buffer token = {};
    bool ok = fills && masked_lm_fill(mlm, p->attempt->attack->probes, &gap, 1, top, fills, err);
    for (size_t i = 0, words = 0; ok && i < top && words < how->most && fills[i].id != NO_FILL;
         i++) {
        token.count = 0;
        ok = tokenizer_decode(mlm->tokenizer, fills[i].id, &token, err);
        const str word = word_of_token(buffer_str(&token));
        words += word.size > 0;
        ok = ok && (!is_plain_word(word) || propose(p, word, 1, err));
    }
    array_free(&token);
    return ok;
}
