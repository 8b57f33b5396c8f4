/* Random edits of a clean text, from which the fast detector learns what an edit looks like. They
 * use no lexicon, and never ask the victim. */
#pragma once

#include "detect/fast/reading.h"
#include "detect/fast/restore.h"

/* A character goes, comes, changes, or swaps with the next. */
bool append_with_typo(str word, rng *random, buffer *out, error *err);

typedef struct {
    buffer text;
    ARRAY(span) edits; /* bytes of that text, in order */
} tampered_text;

/* One word in eight, and one at least, becomes a similar word or gets a typo. It replaces the
 * contents of *out. */
bool tamper(const word_stock *stock, const reading *r, rng random, tampered_text *out, error *err);
