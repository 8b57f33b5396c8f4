/* Where a word model comes from: a folder of ours or of TextAttack's, or the training texts. */
#pragma once

#include "models/folder.h"
#include "models/words/network.h"
#include "text/word_list.h"

/* A zeroed one can be closed. */
typedef struct {
    model_folder folder;
    word_list list;
    word_net net;
    uint64_t vectors_hash; /* of the word vectors that it started from, if any */
} word_model;

/* As a model_kind's `is_preset` and `owns`. */
bool is_word_model_type(const char *name);
bool is_word_model_folder(const char *path, const json *config);

/* Each fills a zeroed model. The first is ready to classify, and the second to be trained:
 * `source` is a folder, or an encoder's model_type for an untrained model. */
bool word_model_open(word_model *m, const char *path, const char *isa, int threads, error *err);
bool word_model_start(word_model *m, const char *source, const training_start *start, error *err);
void word_model_close(word_model *m);

/* Writes config.json and the vocabulary. */
bool word_model_describe(const word_model *m, const char *path, error *err);
bool word_model_fingerprint(const word_model *m, uint64_t *hash, error *err);
