/* What the models that Buckler trains from scratch have in common: a folder with config.json and
 * weights, and what has to be closed afterwards. */
#pragma once

#include "io/json.h"
#include "models/binder.h"
#include "models/trainable.h"
#include "models/victim.h"

/* A zeroed one can be closed. */
typedef struct {
    arena memory;
    runtime runtime;
    checkpoint *checkpoint; /* nullptr for a preset */
    linear_list linears;
    parameter_set parameters;
    const char *const *class_names;
    size_t classes;
    const size_t *class_swaps; /* in training, if a checkpoint's head is kept */
} model_folder;

void model_folder_close(model_folder *f);

/* Reads "format", which may be `latest` at most, "classes" and their names. */
bool model_folder_read_config(model_folder *f, const json *config, size_t latest, error *err);

/* Writes those, with "model_type" and the model's own `members`, each of which follows a comma. */
bool model_folder_write_config(const model_folder *f, const char *path, const char *model_type,
                               size_t format, str members, error *err);

/* For training, before binding: the data's classes replace the folder's. After binding, the caller
 * makes `class_swaps` in its head. */
bool model_folder_adopt_classes(model_folder *f, const training_start *start, error *err);

/* With `fresh`, it makes parameters. `part` is what a missing tensor belongs to. */
binder model_folder_binder(model_folder *f, const char *part, rng *fresh, error *err);

/* Of the weights, if there are any, and of the model's own settings. */
bool model_folder_fingerprint(const model_folder *f, const uint64_t *settings, size_t count,
                              uint64_t *hash, error *err);

/* Each completes a model's `own` description with what its folder says. */
classifier model_folder_classifier(const model_folder *f, classifier own);
trainable model_folder_trainable(model_folder *f, trainable own);

/* A member that must be a rate of dropout. */
bool read_dropout(const json *config, const char *key, float *rate, error *err);
