/* What each kind of model other than the encoders declares, for models/kinds.c to choose from. */
#pragma once

#include "models/trainable.h"
#include "models/victim.h"

typedef struct {
    double learning_rate;
    size_t epochs, batch_size;
} training_defaults;

typedef struct {
    const char *model_type;              /* in the config.json of its folders */
    bool (*is_preset)(const char *name); /* whether that stands for an untrained model */
    training_defaults defaults;
    bool reads_tables, reads_vectors; /* whether it can use those parts of a training_start */

    /* The caller closes *out. */
    bool (*open_classifier)(const char *folder, const char *isa, int threads, classifier *out,
                            error *err);
    bool (*open_trainable)(const char *source, const training_start *start, trainable *out,
                           error *err);
} model_kind;

extern const model_kind charcnn_kind, word_cnn_kind, lstm_kind;
