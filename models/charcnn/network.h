/* Char-CNN (Zhang, Zhao and LeCun, 2015): six convolutions over one-hot characters, three of them
 * pooled, and three dense layers. */
#pragma once

#include "models/binder.h"
#include "models/trainable.h"
#include "nn/windows.h"

enum { CONVOLUTIONS = 6, DENSE_LAYERS = 3, ALPHABET_SIZE = 69, CHARCNN_LEAST_LENGTH = 123 };

typedef struct {
    size_t length, channels, dense, classes;
    float dropout;
} charcnn_shape;

typedef struct {
    charcnn_shape shape;
    /* On one-hot columns the first convolution is a sum of table rows, [tap x character, channels].
     */
    embedding first;
    const float *first_bias;
    float *first_bias_gradient;
    linear convolutions[CONVOLUTIONS - 1]; /* the rest: [channels, tap x channels] */
    linear dense[DENSE_LAYERS];            /* the first reads [position x channels] */
} charcnn;

bool charcnn_bind(charcnn *net, binder b);

/* Appends the last `length` characters, last first and in lower case, as places in the alphabet;
 * ALPHABET_SIZE stands for any other character, and for the padding, which is left off. */
bool charcnn_read(const charcnn *net, str text, id_array *ids, bool *truncated, error *err);

typedef struct {
    windows windows, pools;
    tensor unfolded, output, pooled;
    float *before_activation;
} convolution_trace;

typedef struct {
    tensor input, output;
    float *before_activation;
    const float *keep; /* of the output */
} dense_trace;

typedef struct {
    convolution_trace convolutions[CONVOLUTIONS];
    const lookup *taps;
    windows whole; /* each text's last positions, as one window */
    dense_trace dense[DENSE_LAYERS];
} charcnn_trace;

/* The logits. The features are t->dense[1].output. */
tensor charcnn_forward(pass *p, const charcnn *net, const example *texts, size_t count,
                       charcnn_trace *t);

/* `d_features` may be NULL. */
void charcnn_backward(pass *p, const charcnn *net, const charcnn_trace *t, tensor d_logits,
                      const float *d_features);
