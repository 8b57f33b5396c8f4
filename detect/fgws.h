/* FGWS (Mozes et al., 2021): attacks swap common words for rare ones, so swap each rare word for
 * its commonest synonym, and see how far the label's probability falls.
 *
 * Its notes hold every swap that it could make, so detection needs no lexicon. Numbers are
 * little-endian, and a word follows its length, which is one byte:
 *
 *     format (1 byte), the chosen decile (1), the number of swaps (4)
 *     for each swap: the lowest decile at which the word is rare (1), the word, its substitute */
#pragma once

#include "detect/method.h"
#include "text/word_list.h"

enum { FGWS_FORMAT = 1, FGWS_DECILE_AT = 1, FGWS_TOP_DECILE = 10 };

/* The next run of anything but whitespace and punctuation, in lower case; empty after the last. */
bool fgws_next_word(word_cursor *c, str *word, error *err);

bool fgws_study(const detector *d, const syllabus *s, buffer *notes, error *err);
