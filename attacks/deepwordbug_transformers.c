/* What a chosen token becomes. As in the original, it may stay as it was: a word of one letter has
 * nothing to swap, and not every character has a homoglyph. */
#include <utf8proc.h>

#include "attacks/deepwordbug.h"
#include "attacks/transformations.h"
#include "base/utf8.h"

enum { NO_BREAK_SPACE = 0xA0 };

static int32_t look_alike(int32_t c)
{
    return c == ' ' ? NO_BREAK_SPACE : homoglyph_of(utf8proc_tolower(c)) ?: c;
}

/* A substitute is drawn from the alphabet and the blank. */
static bool transform_character(bug_target *t, bug_transformer how, int32_t c, buffer *out,
                                error *err)
{
    if (how == BUG_HOMOGLYPH)
        return utf8_append(out, look_alike(c), err);
    const size_t symbols = strlen(t->alphabet);
    const size_t drawn = how == BUG_SUBSTITUTE ? rng_below(&t->random, symbols + 1) : symbols;
    return buffer_append(
        out, drawn < symbols ? (str){t->alphabet + drawn, 1} : str_of(BLANK_CHARACTER), err);
}

/* Its code points, with room for one more. */
typedef struct {
    int32_t *letters;
    size_t length;
    rng *random;
} spelling;

static int32_t draw_letter(const spelling *s)
{
    return 'a' + (int32_t)rng_below(s->random, 'z' - 'a' + 1);
}

static void substitute(const spelling *s, size_t at)
{
    const int32_t old = utf8proc_tolower(s->letters[at]);
    while ((s->letters[at] = draw_letter(s)) == old)
        continue;
}

static void substitute_two(const spelling *s, size_t at)
{
    substitute(s, at);
    if (s->length > 1)
        substitute(s, (at + 1 + rng_below(s->random, s->length - 1)) % s->length);
}

static void delete_one(spelling *s)
{
    if (s->length == 1)
        return;
    const size_t at = rng_below(s->random, s->length--);
    memmove(s->letters + at, s->letters + at + 1, (s->length - at) * sizeof *s->letters);
}

static void insert_one(spelling *s)
{
    const size_t at = rng_below(s->random, s->length + 1);
    memmove(s->letters + at + 1, s->letters + at, (s->length++ - at) * sizeof *s->letters);
    s->letters[at] = draw_letter(s);
}

static void swap_two(const spelling *s)
{
    if (s->length == 1)
        return;
    int32_t *pair = s->letters + rng_below(s->random, s->length - 1);
    const int32_t first = pair[0];
    pair[0] = pair[1];
    pair[1] = first;
}

static void disguise(const spelling *s, size_t at)
{
    s->letters[at] = look_alike(s->letters[at]);
}

static void misspell(spelling *s, bug_transformer how)
{
    switch (how) {
    case BUG_SUBSTITUTE:
        substitute(s, rng_below(s->random, s->length));
        break;
    case BUG_SUBSTITUTE_TWO:
        substitute_two(s, rng_below(s->random, s->length));
        break;
    case BUG_HOMOGLYPH:
        disguise(s, rng_below(s->random, s->length));
        break;
    case BUG_SWAP:
        swap_two(s);
        break;
    case BUG_INSERT:
        insert_one(s);
        break;
    default:
        delete_one(s);
        if (how == BUG_DELETE_TWO)
            delete_one(s);
    }
}

bool transform_token(bug_target *t, str token, buffer *out, error *err)
{
    const bug_transformer how = t->attempt->attack->bug->transformer;
    out->count = 0;
    if (t->alphabet)
        return transform_character(t, how, utf8_next(token, &(size_t){}), out, err);

    spelling s = {arena_alloc(&t->attempt->scratch, token.size + 1, sizeof *s.letters, err),
                  .random = &t->random};
    if (!s.letters)
        return false;
    for (size_t at = 0; at < token.size;)
        s.letters[s.length++] = utf8_next(token, &at);
    misspell(&s, how);
    for (size_t i = 0; i < s.length; i++)
        if (!utf8_append(out, s.letters[i], err))
            return false;
    return true;
}
