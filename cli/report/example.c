/* Two texts, aligned by a longest common subsequence of their tokens. */
#include <utf8proc.h>

#include "base/numbers.h"
#include "base/utf8.h"
#include "cli/report/writing.h"

enum {
    MOST_TOKENS = 3000, /* compared, from the first that differs; the rest is left out */
    MOST_TOKEN_BYTES = 64,
    CONTEXT_BYTES = 120, /* shown at either end of a long unchanged stretch */
};

#define OMISSION "<small> [&#8230;] </small>"

/* Chinese and Japanese put no spaces between words, so there each character stands alone. */
static bool is_part_of_word(int32_t c)
{
    const utf8proc_category_t kind = utf8proc_category(c);
    const bool separates = kind >= UTF8PROC_CATEGORY_PC && kind <= UTF8PROC_CATEGORY_ZP;
    return !separates && !is_whitespace(c) && utf8proc_charwidth(c) < 2;
}

/* A token is a word, or any other single character. */
static size_t token_end(str text, size_t start)
{
    size_t end = start;
    for (size_t at = start; at < text.size && end - start < MOST_TOKEN_BYTES; end = at)
        if (!is_part_of_word(utf8_next(text, &at)))
            return end > start ? end : at;
    return end;
}

typedef struct {
    str text;
    size_t count;
    size_t starts[MOST_TOKENS + 1]; /* and where the last one ends */
} side;

static str tokens(const side *s, size_t first, size_t end)
{
    return str_slice(s->text, s->starts[first], s->starts[end]);
}

static bool is_cut_short(const side *s)
{
    return s->starts[s->count] < s->text.size;
}

static void split(side *s, str text, size_t start)
{
    s->text = text;
    s->starts[0] = start;
    for (s->count = 0; s->count < MOST_TOKENS && is_cut_short(s); s->count++)
        s->starts[s->count + 1] = token_end(text, s->starts[s->count]);
}

static size_t shared_start(str a, str b)
{
    size_t at = 0;
    while (at < a.size &&
           str_equal(str_slice(a, at, token_end(a, at)), str_slice(b, at, token_end(b, at))))
        at = token_end(a, at);
    return at;
}

typedef struct {
    side before, after;
    uint16_t *common; /* [before.count + 1, after.count + 1]: tokens in common from there on */
} alignment;

static uint16_t *common_from(const alignment *a, size_t i, size_t j)
{
    return &a->common[i * (a->after.count + 1) + j];
}

static bool match(const alignment *a, size_t i, size_t j)
{
    return i < a->before.count && j < a->after.count &&
           str_equal(tokens(&a->before, i, i + 1), tokens(&a->after, j, j + 1));
}

static void count_common(alignment *a)
{
    for (size_t i = a->before.count; i-- > 0;)
        for (size_t j = a->after.count; j-- > 0;)
            *common_from(a, i, j) =
                match(a, i, j) ? *common_from(a, i + 1, j + 1) + 1U
                               : max_size(*common_from(a, i + 1, j), *common_from(a, i, j + 1));
}

/* A space is no end of a change if another can match as well: so "a b" for "c" is one change. */
static bool ends_change(const alignment *a, size_t i, size_t j)
{
    return match(a, i, j) &&
           (!str_is(tokens(&a->before, i, i + 1), " ") ||
            *common_from(a, i, j) > max_size(*common_from(a, i + 1, j), *common_from(a, i, j + 1)));
}

/* Moves past the tokens that differ, to the next match or to both ends. */
static void skip_change(const alignment *a, size_t *i, size_t *j)
{
    while (*common_from(a, *i, *j) > 0 && !ends_change(a, *i, *j)) {
        const uint16_t best = *common_from(a, *i, *j);
        const bool replaced = *common_from(a, *i + 1, *j + 1) == best;
        const bool removed = *common_from(a, *i + 1, *j) == best;
        *i += removed;
        *j += replaced || !removed;
    }
    if (!match(a, *i, *j)) {
        *i = a->before.count;
        *j = a->after.count;
    }
}

static size_t first_boundary_from(str text, size_t least)
{
    size_t at = 0;
    while (at < least)
        at = token_end(text, at);
    return at;
}

static void put_unchanged(page *p, str text)
{
    if (text.size > 4 * CONTEXT_BYTES) {
        put_prose(p, str_slice(text, 0, first_boundary_from(text, CONTEXT_BYTES)));
        put(p, OMISSION);
        text = str_slice(text, first_boundary_from(text, text.size - CONTEXT_BYTES), text.size);
    }
    put_prose(p, text);
}

static void put_side(page *p, const alignment *a, const side *s, const char *mark)
{
    size_t i = 0, j = 0;
    const size_t *own = s == &a->before ? &i : &j;
    const bool cut = is_cut_short(&a->before) || is_cut_short(&a->after);
    put(p, "<p dir=\"auto\">");
    put_unchanged(p, str_slice(s->text, 0, s->starts[0]));
    while (i < a->before.count || j < a->after.count) {
        size_t first = *own;
        skip_change(a, &i, &j);
        if (cut && first > 0 && !match(a, i, j))
            break; /* what seems to differ here may match what was left out */
        if (*own > first) {
            put(p, "<%s>", mark);
            put_prose(p, tokens(s, first, *own));
            put(p, "</%s>", mark);
        }
        for (first = *own; match(a, i, j); j++)
            i++;
        put_unchanged(p, tokens(s, first, *own));
    }
    put(p, "%s</p>\n", cut ? OMISSION : "");
}

void report_example(report *r, const char *caption, str original, str perturbed)
{
    const arena_mark mark = arena_here(&r->memory);
    alignment *a = arena_alloc(&r->memory, 1, sizeof *a, failure_of(r));
    if (!a)
        return;
    const size_t start = shared_start(original, perturbed);
    split(&a->before, original, start);
    split(&a->after, perturbed, start);
    a->common = arena_zalloc(&r->memory, (a->before.count + 1) * (a->after.count + 1),
                             sizeof *a->common, failure_of(r));
    if (a->common) {
        count_common(a);
        put(&r->html, "<figure><figcaption>");
        put_prose(&r->html, str_of(caption));
        put(&r->html, "</figcaption>\n");
        put_side(&r->html, a, &a->before, "del");
        put_side(&r->html, a, &a->after, "ins");
        put(&r->html, "</figure>\n");
    }
    arena_rewind(&r->memory, mark);
}
