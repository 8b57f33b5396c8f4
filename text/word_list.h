/* The vocabulary of a model that reads whole words, in lower case. A zeroed list is empty. */
#pragma once

#include "text/located.h"
#include "text/normalizer.h"
#include "text/vocabulary.h"

typedef struct {
    vocabulary words;
    int32_t unknown, padding; /* <oov> and <pad>. In a text, [UNK] and [PAD] stand for them too */
    bool splits_punctuation;  /* each mark is a word; otherwise only whitespace ends one */
} word_list;

/* Each fills an empty list. The first takes the most frequent words, up to `most` with <oov> and
 * <pad>, of those that occur `least_count` times. */
bool word_list_collect(word_list *l, const str *texts, size_t count, size_t least_count,
                       size_t most, error *err);
bool word_list_load_lines(word_list *l, const char *path, error *err);
bool word_list_load_npy(word_list *l, const char *path, error *err);

/* Appends one word a line. */
bool word_list_write(const word_list *l, buffer *out, error *err);
uint64_t word_list_hash(const word_list *l);
void word_list_free(word_list *l);

/* Appends the ids of the first `most` words. */
bool word_list_read(const word_list *l, str text, size_t most, id_array *ids, bool *truncated,
                    error *err);

/* Appends where each of those is. */
bool word_list_locate(const word_list *l, str text, size_t most, located_tokens *tokens,
                      error *err);

/* [UNK] or [PAD]. */
bool is_marker(str word);

/* A text, word by word. The caller frees the scratch. */
typedef struct {
    str text;
    size_t start, at; /* of the latest word, and its end */
    normalizer_scratch scratch;
} word_cursor;

/* *word lasts until the next call, and is empty after the last. */
bool word_list_next(const word_list *l, word_cursor *c, str *word, error *err);
