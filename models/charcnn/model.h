/* A Char-CNN as a victim, and in training: see charcnn_kind. */
#pragma once

#include "models/charcnn/network.h"
#include "models/kind.h"

/* An untrained one of any size. A table sets its own length. The caller closes *out. */
bool charcnn_open_fresh(charcnn_shape shape, const training_start *start, trainable *out,
                        error *err);
