#include "text/added_tokens.h"

#include "base/arena.h"
#include "text/characters.h"

typedef struct {
    arena memory;
    normalizer_scratch scratch;
    ARRAY(str) patterns;
} builder;

static bool add_pattern(token_matcher *m, builder *b, added_token token, const normalizer *n,
                        error *err)
{
    str pattern = token.content;
    if (n && !normalize(n, &b->scratch, &pattern, err))
        return false;
    if (pattern.size == 0)
        return true;
    m->starts_pattern[(unsigned char)pattern.data[0]] = true;
    m->crosses_spaces |= token.rstrip || memchr(pattern.data, ' ', pattern.size);
    pattern.data = arena_copy(&b->memory, pattern, err);
    return pattern.data && array_push(&b->patterns, pattern, err) &&
           array_push(&m->tokens, token, err);
}

bool matcher_build(token_matcher *m, const added_token_array *all, const normalizer *n, error *err)
{
    builder b = {};
    bool ok = true;
    for (size_t i = 0; ok && i < all->count; i++)
        if (all->items[i].normalized == (n != nullptr))
            ok = add_pattern(m, &b, all->items[i], n, err);
    ok = ok && trie_build(&m->patterns, b.patterns.items, b.patterns.count, err);

    array_free(&b.patterns);
    normalizer_scratch_free(&b.scratch);
    arena_free(&b.memory);
    return ok;
}

void matcher_free(token_matcher *m)
{
    array_free(&m->tokens);
    trie_free(&m->patterns);
}

static token_match longest_at(const token_matcher *m, str text, size_t start)
{
    token_match match = {start, start + 1, nullptr};
    uint32_t node = TRIE_ROOT;
    for (size_t end = start; end < text.size && trie_step(&m->patterns, &node, text.data[end++]);) {
        const int32_t key = m->patterns.nodes.items[node].key;
        if (key != TRIE_NO_KEY)
            match = (token_match){start, end, &m->tokens.items[key]};
    }
    return match;
}

/* The letters in circles and squares that Unicode counts as alphabetic. */
static bool is_enclosed_letter(int32_t c)
{
    return is_between(c, 0x24B6, 0x24E9) || is_between(c, 0x1F130, 0x1F149) ||
           is_between(c, 0x1F150, 0x1F169) || is_between(c, 0x1F170, 0x1F189);
}

/* A regular expression's \w: letters, marks, digits, connectors and joiners. */
static bool is_word_character(int32_t c)
{
    return in_categories(c, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_NL) || is_enclosed_letter(c) ||
           utf8proc_category(c) == UTF8PROC_CATEGORY_PC || is_between(c, 0x200C, 0x200D);
}

static bool touches_word(str text, token_match match)
{
    return (match.start > 0 &&
            is_word_character(character_at(text, previous_character(text, match.start)))) ||
           (match.end < text.size && is_word_character(character_at(text, match.end)));
}

token_match matcher_find(const token_matcher *m, str text, size_t from, bool with_special)
{
    for (size_t at = m->tokens.count > 0 ? from : text.size; at < text.size;) {
        if (!m->starts_pattern[(unsigned char)text.data[at]]) {
            at++;
            continue;
        }
        token_match match = longest_at(m, text, at);
        const added_token *token = match.token;
        at = match.end;
        if (!token || (token->special && !with_special) ||
            (token->single_word && touches_word(text, match)))
            continue;
        if (token->lstrip)
            match.start =
                from + without_trailing_whitespace(str_slice(text, from, match.start)).size;
        if (token->rstrip)
            match.end = skip_while(text, match.end, is_whitespace);
        return match;
    }
    return (token_match){text.size, text.size, nullptr};
}
