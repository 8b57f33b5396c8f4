/* Where in a text a model's tokens came from. */
#pragma once

#include "base/array.h"

typedef struct {
    span at;
    bool known; /* it is neither unknown to the model, nor padding */
} located_token;

typedef ARRAY(located_token) located_tokens;
