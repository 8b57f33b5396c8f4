/* The kinds of model, and which of them a name stands for. */
#pragma once

#include "models/kind.h"

/* A folder, or a Hugging Face name that is in the cache. The caller closes *out. */
bool open_classifier(const char *name, const char *isa, int threads, classifier *out, error *err);

/* Also the name of an untrained model, such as "charcnn". */
bool open_trainable(const char *name, const training_start *start, trainable *out, error *err);

/* In training, such a name never stands for a folder that happens to have it. */
bool is_untrained(const char *name);

/* For training that model as a classifier. */
const training_defaults *defaults_for(const char *name, error *err);
