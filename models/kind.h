/* What each kind of model other than the encoders declares, for models/kinds.c to choose from. */
#pragma once

#include "io/json.h"
#include "models/trainable.h"
#include "models/victim.h"

typedef struct {
    double learning_rate;
    size_t epochs, batch_size;
} training_defaults;

typedef struct {
    /* Whether the folder is of this kind. `config` is nullptr without a readable config.json. */
    bool (*owns)(const char *folder, const json *config);
    bool (*is_preset)(const char *name); /* whether that stands for an untrained model */
    training_defaults defaults;
    bool reads_tables, reads_vectors; /* whether it can use those parts of a training_start */

    /* The caller closes *out. */
    bool (*open_classifier)(const char *folder, const char *isa, int threads, classifier *out,
                            error *err);
    bool (*open_trainable)(const char *source, const training_start *start, trainable *out,
                           error *err);
} model_kind;

/* One row for each kind: the name of the model_kind that its file defines. */
#define MODEL_KINDS(ROW) \
    ROW(charcnn_kind)    \
    ROW(word_kind)

#define DECLARE_KIND(name) extern const model_kind name;
MODEL_KINDS(DECLARE_KIND)
