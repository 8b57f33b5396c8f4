/* The encoder over one batch: embeddings, layers and head, forward beside backward. */
#pragma once

#include "models/roberta/layer.h"

typedef struct {
    tensor embedded, normalized;
    const float *keep;
    layer_trace *layers; /* one for each step */
} stack_trace;

/* The states that `how` asks for. Unless the pass is recording, only one layer's activations are
 * held at a time. */
tensor stack_forward(pass *p, const encoder *e, const batch *b, readout how, stack_trace *t);

/* Of READ_TOKENS. Returns the gradient of the summed embeddings, one row for each token. */
tensor stack_backward(pass *p, const encoder *e, const batch *b, const stack_trace *t,
                      tensor d_states);

typedef struct {
    tensor input, dense, features, output_input;
    float *before_activation;
    const float *input_keep, *output_keep;
} head_trace;

/* The logits of a classifier or of a masked LM. */
tensor head_forward(pass *p, const encoder *e, tensor states, head_trace *t);

/* `d_features` may be nullptr. */
tensor head_backward(pass *p, const encoder *e, const head_trace *t, tensor d_logits,
                     const float *d_features);
