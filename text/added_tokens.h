/* Tokens that are matched whole in the text, before it is split into words. */
#pragma once

#include "text/normalizer.h"
#include "text/trie.h"

typedef struct {
    str content;
    int32_t id;
    bool special;
    bool normalized;     /* matched after normalization rather than before */
    bool single_word;    /* not matched next to a word character */
    bool lstrip, rstrip; /* takes the whitespace before or after it */
} added_token;

typedef ARRAY(added_token) added_token_array;

typedef struct {
    added_token_array tokens;
    trie patterns;
    bool starts_pattern[256];
    bool crosses_spaces; /* a match may hold a space, or take one that follows it */
} token_matcher;

/* Makes a zeroed matcher find those of `all` that are matched in text that `n` has normalized, or
 * in raw text if `n` is nullptr. The caller frees it even on failure. */
bool matcher_build(token_matcher *m, const added_token_array *all, const normalizer *n, error *err);
void matcher_free(token_matcher *m);

typedef struct {
    size_t start, end;
    const added_token *token;
} token_match;

/* The leftmost, longest match from `from` on. Without one, `token` is nullptr and both ends are the
 * text's size. */
token_match matcher_find(const token_matcher *m, str text, size_t from, bool with_special);
