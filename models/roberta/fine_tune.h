/* An encoder in training, as a classifier or as a masked LM. */
#pragma once

#include "models/roberta/encoder.h"
#include "models/trainable.h"

typedef struct {
    const char *const *class_names; /* which outlive the model; NULL for a masked LM */
    size_t classes;
    uint64_t seed; /* for a head that the checkpoint lacks, or has with another class count */
    const char *isa;
    int threads;
} fine_tuning;

/* The caller closes *out. */
bool fine_tune_open(const char *folder, const fine_tuning *how, trainable *out, error *err);
