/* How BERT, RoBERTa, ALBERT and DistilBERT differ: almost only in what they call things. */
#pragma once

#include "kernels/kernels.h"

/* Keys of config.json. */
typedef struct {
    const char *width, *layers, *heads, *inner_width, *act;
} config_keys;

/* Tensor names, without ".weight" and ".bias". Those of a layer follow its stem. */
typedef struct {
    const char *stem; /* the layer's number follows */
    const char *query, *key, *value, *mix, *attention_norm, *up, *down, *output_norm;
} layer_names;

typedef struct {
    const char *dense, *norm, *decoder, *bias_owner;
} mlm_names;

typedef struct {
    const char *dense, *output;
    activation act;
} classifier_names;

/* Keys of config.json for each place's rate of dropout; nullptr where the family has none. */
typedef struct {
    const char *embedding, *attention, *mix, *down, *head_input, *head;
    float usual, usual_head; /* where a key is missing; -1 stands for the embeddings' rate */
} dropout_keys;

typedef struct {
    const char *prefix; /* of the body's tensors, unless the checkpoint is a bare encoder */
    const config_keys *keys;
    const char *default_act;
    const layer_names *layer;
    mlm_names mlm;
    classifier_names classifier;
    dropout_keys dropout;
    bool token_types;
    bool positions_follow_pad; /* RoBERTa counts from pad_token_id + 1 */
    bool mlm_always_gelu;
    bool factorized; /* ALBERT: narrow embeddings, and groups of layers that share weights */
} model_family;

/* nullptr for a model_type that is none of ours. *class_name is how transformers' classes start. */
const model_family *family_of(const char *model_type, const char **class_name);
