/* The inside of a tokenizer, for the files that load and run it. */
#pragma once

#include "text/added_tokens.h"
#include "text/bpe.h"
#include "text/tokenizer.h"
#include "text/unigram.h"

/* Each model comes with its own way of splitting words. */
typedef enum { MODEL_WORDPIECE, MODEL_BPE, MODEL_UNIGRAM } model_kind;

typedef struct {
    size_t separators; /* end tokens between the texts: 1 or 2; 0 if pairs cannot be read */
    bool typed;        /* what follows the first of those has token type 1 */
} pair_layout;

struct tokenizer {
    tokenizer_info info;
    normalizer normalizer;
    bool prefix_space; /* BPE puts one before the text, and Unigram before each word */

    model_kind kind;
    vocabulary vocabulary; /* the model's own tokens */
    int32_t unknown_id;    /* only BPE may have MAP_ABSENT */
    bpe bpe;
    unigram unigram;

    added_token_array added; /* in order of id; the text is in the vocabulary's memory */
    token_matcher in_raw_text, in_normalized_text;
    bool *is_special; /* by id */
    const added_token *mask;
    int32_t start_id, end_id;
    pair_layout pair;
};
