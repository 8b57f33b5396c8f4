/* A model in training, as attacks on texts want it: a classifier, with dropout off. */
#pragma once

#include "models/trainable.h"
#include "models/victim.h"

/* It borrows all three, and answers with the weights as they are at each query. */
classifier live_classifier(trainable *model, const char *name, const char *const *class_names);
