/* A text under attack. Its words are found once, in the original, and its changes are spans of the
 * original, so nothing is ever looked up again by its spelling. */
#pragma once

#include "text/edit.h"

typedef struct {
    size_t start, end; /* bytes of the original */
    str replacement;   /* a part of the current text */
} change;

typedef struct {
    str original;
    const partner *partner; /* which every edit carries; nullptr unless it is one of a pair */
    ARRAY(span) words;      /* of the original */
    ARRAY(change) changes;  /* in order; none overlaps another */
    buffer current;         /* the original with its changes */
} attacked_text;

/* The next word from *at on, which moves past it; empty at the end. As in TextAttack, a word is a
 * run of letters, digits and ' - _ * @, less those marks at its ends. */
span next_attackable_word(str text, size_t *at);

/* Borrows both texts. Free *t even if this fails. */
bool attacked_open(attacked_text *t, str original, const partner *fixed, error *err);
void attacked_free(attacked_text *t);

static inline str attacked_word(const attacked_text *t, size_t word)
{
    return str_slice(t->original, t->words.items[word].start, t->words.items[word].end);
}

/* Where a place in the original has moved to. It must not lie inside a change. */
size_t attacked_place(const attacked_text *t, size_t original_place);

/* The current text as it is, or with `replacement` for a part that no change has touched. Either
 * lasts until the next change. */
edit attacked_whole(const attacked_text *t);
edit attacked_edit(const attacked_text *t, span part, str replacement);

/* Makes that edit for good. */
bool attacked_change(attacked_text *t, span part, str replacement, error *err);

/* How many of the original's words the changes touch. */
size_t attacked_changed_words(const attacked_text *t);
