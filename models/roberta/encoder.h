/* One encoder for RoBERTa, BERT, ALBERT and DistilBERT, with its tokenizer and one head. */
#pragma once

#include <pthread.h>

#include "models/roberta/config.h"
#include "models/roberta/lone_query.h"
#include "nn/embedding.h"
#include "nn/layer_norm.h"
#include "nn/linear.h"
#include "nn/parameter.h"
#include "text/tokenizer.h"

typedef enum { HEAD_CLASSIFIER, HEAD_MASKED_LM, HEAD_SENTENCE } head_kind;

typedef struct {
    linear query, key, value, mix, up, down;
    layer_norm attention_norm, output_norm;
    lone_query lone; /* the last layer's, for inference with one row read */
} encoder_layer;

typedef struct {
    embedding words, positions, token_types; /* DistilBERT has no table of the last */
    layer_norm embedding_norm;
    linear projection;     /* ALBERT's alone */
    encoder_layer *layers; /* [groups, group_size] */
    linear head_dense;
    layer_norm head_norm; /* the masked LM's alone */
    linear head_output;
    linear_list linears; /* all of the above that are in use */
} encoder_weights;

typedef struct {
    arena memory;
    buffer folder;
    encoder_config config;
    tokenizer *tokenizer;
    checkpoint *checkpoint;
    size_t max_tokens;
    runtime runtime;

    encoder_weights weights;

    /* Packing for a precision, and hashing, happen once, when first needed. */
    pthread_mutex_t lock;
    bool packed[PRECISION_COUNT], hashed;
    uint64_t weights_hash;
} encoder;

typedef struct {
    head_kind head;
    const char *isa; /* nullptr for the fastest */
    int threads;     /* 0 for OpenMP's count */

    /* For training: the weights are copied into this set, which outlives the encoder. A classifier
     * that the checkpoint lacks, or has for other classes, is drawn afresh. */
    parameter_set *learned;
    size_t classes;
    uint64_t seed;
} encoder_choices;

/* From a folder, or a Hugging Face name that is in the cache. Checks every tensor's presence and
 * shape. The caller owns *out; threads may share it. */
bool encoder_open(const char *name, const encoder_choices *choices, encoder **out, error *err);
void encoder_close(encoder *e); /* accepts nullptr */

bool encoder_prepare(encoder *e, precision p, error *err);

/* A hash of all that decides the outputs: weights, tokenizer and configuration. */
bool encoder_fingerprint(encoder *e, uint64_t *hash, error *err);

/* Fails unless there are ids, and the word embeddings have them all. */
bool encoder_check_ids(const encoder *e, const int32_t *ids, size_t count, error *err);

/* At most max_tokens ids, start and end tokens included. */
typedef struct {
    const int32_t *ids;
    size_t count;
    size_t read_at; /* the token whose state is wanted */
    size_t typed;   /* so many of the last have token type 1 */
} sequence;

typedef enum {
    READ_TOKENS, /* each sequence's `read_at` */
    READ_MEAN,
    READ_EVERY, /* every token */
    READ_INNER, /* every token, after two thirds of the layers */
} readout;

/* Fills `states`, [count, width], with one state for each sequence, or else for each token. Memory
 * is bounded by a token budget, and a state does not depend on the other sequences or on the thread
 * count. */
bool encoder_forward(encoder *e, precision p, const sequence *sequences, size_t count, readout how,
                     float *states, error *err);

/* Binds e->weights to the checkpoint's tensors. */
bool encoder_bind(encoder *e, const encoder_choices *choices, error *err);
