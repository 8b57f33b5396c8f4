/* The classification head: an encoder as a victim. */
#pragma once

#include "models/roberta/encoder.h"
#include "models/victim.h"

/* `e` was opened with HEAD_CLASSIFIER. The result owns it; on failure it is closed. */
bool encoder_as_classifier(encoder *e, classifier *out, error *err);
