/* Char-CNN (Zhang, Zhao and LeCun, 2015): six convolutions, three of them pooled, and three dense
 * layers. */
#pragma once

#include "models/binder.h"
#include "models/table_encoding.h"
#include "models/trainable.h"
#include "nn/convolution.h"
#include "nn/flat_linear.h"
#include "nn/input_convolution.h"

enum { CONVOLUTIONS = 6, CHARCNN_LEAST_LENGTH = 123 };

typedef struct {
    size_t length, channels, dense;
    float dropout;
} charcnn_shape;

typedef struct {
    charcnn_shape shape;
    table_encoding table; /* without columns, it reads text */
    input_convolution first;
    convolution rest[CONVOLUTIONS - 1];
    flat_linear flat, hidden; /* the second has one position */
    linear output;
} charcnn;

/* The least length at which the pools drop none of so many inputs. */
size_t charcnn_length_for(size_t inputs);

/* Once the shape and the table are set. Of the binder's linear layers, only `output` is for
 * the caller to prepare. */
bool charcnn_bind(charcnn *net, size_t classes, binder b, const runtime *r);

/* Needed before the first use, and whenever the weights have changed. */
void charcnn_refresh(pass *p, charcnn *net);

typedef struct {
    triples convolutions[CONVOLUTIONS];
    size_t fixed_rows; /* of the input; the others take the shift */
    bool shifted;
    flat_trace flat, hidden;
    tensor features, output_input;
    const float *hidden_keep, *output_keep;
} charcnn_trace;

/* The logits. `shift` and the gradient that backward returns are as a trainable's. */
tensor charcnn_forward(pass *p, const charcnn *net, const example *examples, size_t count,
                       const float *shift, charcnn_trace *t);
const float *charcnn_backward(pass *p, const charcnn *net, const charcnn_trace *t, tensor d_logits,
                              const float *d_features);
