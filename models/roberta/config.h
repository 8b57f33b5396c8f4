/* An encoder's config.json, checked. */
#pragma once

#include "io/json.h"
#include "models/roberta/family.h"

typedef struct {
    const json *root;
    const model_family *family;
    const char *class_name;
    size_t embedding_width, width, inner_width, heads;
    size_t layers;
    size_t groups, group_size; /* of distinct layers: `layers` and 1, but for ALBERT */
    size_t positions, first_position;
    activation act;
    float epsilon;
    bool tied; /* the masked LM's decoder is the word embeddings */
    bool multi_label;
    bool labels_tokens; /* its `classifier` is for tokens or choices, not for texts */
    struct {
        float embedding, attention, mix, down, head_input, head;
    } dropout;
} encoder_config;

/* The result points into `memory`. */
bool encoder_config_load(const char *folder, arena *memory, encoder_config *out, error *err);
