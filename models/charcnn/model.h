/* A Char-CNN as a victim, and in training. */
#pragma once

#include "models/trainable.h"
#include "models/victim.h"

/* "charcnn" and "charcnn-large" stand for untrained models. */
bool is_charcnn_preset(const char *name);

/* The caller closes *out. */
bool charcnn_open_classifier(const char *folder, const char *isa, int threads, classifier *out,
                             error *err);

/* From a preset's name, or from a folder. The caller closes *out. */
bool charcnn_open_trainable(const char *source, const training_start *start, trainable *out,
                            error *err);
