/* Hugging Face's tokenizers: WordPiece, byte-level BPE and Unigram. */
#pragma once

#include "base/array.h"

typedef struct tokenizer tokenizer;

/* Reads tokenizer.json, or else the older files. The caller owns *out; threads may share it. */
bool tokenizer_open(const char *folder, tokenizer **out, error *err);
void tokenizer_close(tokenizer *t); /* accepts nullptr */

typedef struct {
    size_t vocabulary_size;        /* the highest id, plus one */
    size_t max_tokens;             /* model_max_length, or 512 where that is absent or absurd */
    int32_t mask_id;               /* -1 if there is none */
    str mask_token, unknown_token; /* each is empty if there is none, and a NUL follows it */
    uint64_t hash;                 /* of the vocabulary and of the rules that decide the ids */
} tokenizer_info;

const tokenizer_info *tokenizer_describe(const tokenizer *t);

/* Appends the ids of `text`, start and end tokens included, cut on the right to `max_tokens` (at
 * least 2; SIZE_MAX for no limit). Special tokens spelled out in the text match, as they do in
 * Hugging Face. Text past the cut costs next to nothing. */
bool tokenizer_encode(const tokenizer *t, str text, size_t max_tokens, id_array *ids,
                      bool *truncated, error *err);

/* The same for a sentence pair, of which the longer text is cut first. The last *typed ids have
 * token type 1, and the others 0. */
bool tokenizer_encode_pair(const tokenizer *t, str first, str second, size_t max_tokens,
                           id_array *ids, size_t *typed, bool *truncated, error *err);

/* As the first, for `before`, the mask and `after` joined, except that special tokens spelled out
 * in either part are plain text, and that the mask always takes the whitespace before it. *mask_at
 * counts from the first id appended; it is SIZE_MAX when the mask was cut off. */
bool tokenizer_encode_masked(const tokenizer *t, str before, str after, size_t max_tokens,
                             id_array *ids, size_t *mask_at, error *err);

/* Appends the ids of all of `text`, without start and end tokens. Special tokens are plain text. */
bool tokenizer_encode_plain(const tokenizer *t, str text, id_array *ids, error *err);

/* Appends what Hugging Face's decode([id]) gives, without its clean-up of spaces: "##ing", " cold",
 * U+FFFD for part of a character, nothing for an id outside the vocabulary. Unigram's pieces lose
 * the mark that starts a word, so "▁cold" gives "cold". */
bool tokenizer_decode(const tokenizer *t, int32_t id, buffer *text, error *err);
