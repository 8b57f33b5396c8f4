/* An encoder in training, as a classifier or as a masked LM. */
#pragma once

#include "models/roberta/encoder.h"
#include "models/trainable.h"

/* The caller closes *out. */
bool fine_tune_open(const char *name, const training_start *how, trainable *out, error *err);
