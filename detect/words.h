/* Words as MLMD sees them, and the text that a masked LM's token puts in a word's place. */
#pragma once

#include "text/tokenizer.h"

/* A run of anything but whitespace, so punctuation stays attached. */
typedef struct {
    size_t space; /* where the whitespace character before it starts; `start` if there is none */
    size_t start, end;
} word;

/* Moves *w, zeroed at first, to the next word. False at the end of the text. */
bool next_word(str text, word *w);

size_t count_words(str text);

/* Appends the token without its spaces. A WordPiece continuation or a special token such as [UNK]
 * is one space instead, which deletes the word. */
bool append_fill(const tokenizer *t, int32_t id, buffer *out, error *err);
