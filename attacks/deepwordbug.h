/* The original DeepWordBug (Gao, Lanchantin, Soffa and Qi, 2018): score every token once, and
 * change the best few at random, without asking how that went. A token is a character to a model
 * that reads characters, and a word to any other. See docs/deepwordbug.md. */
#pragma once

#include "attacks/attempt.h"
#include "attacks/gradient.h"
#include "base/random.h"

typedef enum {
    SCORER_RANDOM,
    SCORER_GRADIENT,
    SCORER_REPLACE_ONE,
    SCORER_HEAD,
    SCORER_TAIL,
    SCORER_COMBINED,
    SCORER_COUNT,
} bug_scorer;

/* The first three apply to characters too. */
typedef enum {
    BUG_SUBSTITUTE,
    BUG_DELETE,
    BUG_HOMOGLYPH,
    BUG_SWAP,
    BUG_INSERT,
    BUG_SUBSTITUTE_TWO,
    BUG_DELETE_TWO,
    BUG_TRANSFORMER_COUNT,
} bug_transformer;

struct word_bug {
    bug_scorer scorer;
    bug_transformer transformer;
    size_t budget; /* the tokens to change */

    /* For the gradient scorer: the victim with its backward pass, and cross-entropy. */
    const trainable *model;
    objective loss;
};

/* The recipe's search, which follows a->attack->bug. */
bool search_word_bug(attempt *a, error *err);

/* ---- Its parts ---- */

/* U+200B, the zero-width space. It is in no alphabet, and so makes a column of zeros. */
#define BLANK_CHARACTER "\u200B"

typedef struct {
    attempt *attempt;
    str text;              /* the part of the original that the victim reads */
    located_tokens tokens; /* of that part, in the order in which they are read */
    const char *alphabet;  /* nullptr if they are words */
    rng random;
} bug_target;

/* Fills a score for each known token, unless a budget runs out and so ends the attempt. */
bool score_tokens(bug_target *t, double *scores, error *err);

/* Replaces the contents of `out` with what the token becomes, which may be itself. */
bool transform_token(bug_target *t, str token, buffer *out, error *err);
