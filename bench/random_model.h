/* Checkpoints of BERT-base's and RoBERTa-base's shape, with random weights and made-up words. */
#pragma once

#include "base/array.h"
#include "base/random.h"

/* Both models have RoBERTa's number of tokens, so that the masked LM's head costs what it should,
 * and the same tokens, so that each fill is one token for the victim. */
enum { WIDTH = 768, INNER_WIDTH = 3072, LAYERS = 12, HEADS = 12, VOCABULARY = 50265 };

/* Each makes `folder`. */
bool write_random_classifier(const char *folder, error *err);
bool write_random_masked_lm(const char *folder, error *err);

/* Around `mean`, spread like a trained encoder's weights. */
void random_values(rng *r, float mean, float *values, size_t count);

/* Appends a text that makes `tokens` tokens with its start and end: 1 or 2 for each word. */
bool random_text(rng *r, size_t words, size_t tokens, buffer *text, error *err);
