/* Splitting normalized text into the words that a model segments. Each function returns the word
 * at or after *at, which it moves past that word. The word is empty when none is left. */
#pragma once

#include "base/str.h"

/* How SentencePiece writes a space: U+2581. */
#define METASPACE "\xE2\x96\x81"

/* Whitespace is dropped, and each punctuation character is a word. */
str next_bert_word(str text, size_t *at);

/* GPT-2's pattern, which drops nothing: a contraction; a run of letters, of numbers or of other
 * characters, with the space before it; or whitespace. */
str next_byte_level_word(str text, size_t *at);

/* Whitespace is dropped, and each METASPACE starts a word. */
str next_metaspace_word(str text, size_t *at);
