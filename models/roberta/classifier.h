/* The classification head: an encoder as a victim. */
#pragma once

#include "models/roberta/encoder.h"
#include "models/victim.h"

/* `e` was opened with HEAD_CLASSIFIER. The result owns it; on failure it is closed. */
bool encoder_as_classifier(encoder *e, classifier *out, error *err);

/* For other heads: all of a classifier but its outputs and `classify`, and the first step of that,
 * which fills `states`, [count, width]. */
classifier encoder_without_head(encoder *e);
bool encoder_read_inputs(encoder *e, precision p, const str *inputs, size_t count, readout how,
                         float *states, error *err);
