/* The masked-LM head, applied at the mask's row alone. */
#pragma once

#include "models/roberta/encoder.h"
#include "text/edit.h"

typedef struct {
    int32_t id; /* NO_FILL where the mask lies past the tokens that the model reads */
    float probability;
} mask_fill;

enum { NO_FILL = -1 };

/* `e` was opened with HEAD_MASKED_LM. The mask goes at the end of each gap's replacement. Fills
 * [count, top] with the highest logits; of equal ones, the lower id comes first. */
bool masked_lm_fill(encoder *e, precision p, const edit *gaps, size_t count, size_t top,
                    mask_fill *fills, error *err);
