/* Transformations: the ways to propose replacements for a word. */
#pragma once

#include "attacks/attempt.h"
#include "base/random.h"

/* A word, and what has been proposed for it so far. */
typedef struct {
    attempt *attempt;
    edit place; /* its replacement is the word itself */
    rng random;
    candidate_array *found;
} proposals;

typedef struct transformation transformation;
typedef bool propose_fn(proposals *p, const transformation *how, error *err);

struct transformation {
    propose_fn *propose;
    size_t most;         /* of whole words */
    bool interior;       /* spares the first and the last character */
    bool everywhere;     /* and not at one random place */
    const char *letters; /* to draw from; nullptr for a to z and A to Z */
};

/* Adds a copy of `replacement`, in the attempt's scratch, unless it is the word itself. */
bool propose(proposals *p, str replacement, float word_cosine, error *err);

/* Whole words: all that the thesaurus has; its nearest, in the word's own case; the masked LM's. */
propose_fn swap_synonyms, swap_neighbours, swap_fills;

/* Characters. Longer words than this get none of these. */
enum { LONGEST_TYPED_WORD = 100 };
propose_fn insert_character, delete_character, substitute_character, transpose_characters,
    swap_adjacent_key, swap_homoglyph, insert_zero_width;

/* TextAttack's look-alike for a lower-case letter, a digit, - or '. Otherwise 0. */
int32_t homoglyph_of(int32_t c);
