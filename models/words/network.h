/* TextAttack's word-CNN and bidirectional LSTM. Both embed the words, project each embedding, run
 * an encoder along the projections, take its maximum over time, and end in a linear layer. */
#pragma once

#include "kernels/gemm.h"
#include "models/binder.h"
#include "models/trainable.h"

typedef struct word_encoder word_encoder;

typedef struct {
    const word_encoder *encoder;
    size_t length;       /* the most words that are read, and what texts are padded to */
    size_t width, units; /* of an embedding; for each convolution or direction */
    bool reads_padding;  /* otherwise a text ends with its last word */
    float dropout;       /* of the features */
    float word_dropout;  /* the share of words that training reads as <oov> */
} word_shape;

typedef struct {
    const float *values;
    float *gradient; /* nullptr unless they are being trained */
} weights;

enum { WORD_MAX_MAPS = 3 };

/* A convolution, or a direction of the LSTM. */
typedef struct {
    weights input, input_bias, recurrent, recurrent_bias;
    float *by_unit, *by_gate; /* derived: see lstm_layer */
} word_map;

typedef struct {
    word_shape shape;
    int32_t unknown, padding;
    embedding table;
    word_map maps[WORD_MAX_MAPS];
    linear head;

    /* Derived from the maps. A word's projection is all that the encoder needs of it. */
    size_t band;       /* the units, rounded up to BAND_UNIT */
    tensor projection; /* [bands x band, width] */
    float *projection_bias;
    packed_matrix packed_projection;
} word_net;

/* Where an element of [n, units] lies in [n, band]. */
static inline size_t banded(const word_net *net, size_t at)
{
    return at / net->shape.units * net->band + at % net->shape.units;
}

/* Texts with their padding. Positions that hold one word share a row, unless they are shifted. */
typedef struct {
    packing texts;
    const size_t *rows; /* for each position */
    const int32_t *ids; /* for each row */
    size_t row_count;
    const float **projections; /* for each row */
    tensor embeddings;         /* [rows, width], unless the projections were kept from before */
} word_batch;

struct word_encoder {
    const char *model_type, *title;
    size_t maps, bands;    /* the features are [maps, units], and a projection is [bands, band] */
    size_t padding_needed; /* further padding changes nothing */

    bool (*bind)(word_net *net, binder b);
    /* Renews what is derived from the maps, but for the packing. */
    void (*arrange)(word_net *net);
    /* Fills the features. The result is for backward, which returns the embeddings' gradient. */
    const void *(*forward)(pass *p, const word_net *net, const word_batch *b, tensor features);
    tensor (*backward)(pass *p, const word_net *net, const word_batch *b, const void *trace,
                       tensor d_features);
};

extern const word_encoder word_cnn, word_lstm;

/* Of a checkpoint's tensors, only a head with other classes is drawn afresh. */
bool word_net_bind(word_net *net, size_t words, size_t classes, const kernel_set *kernels,
                   binder b);
void word_net_refresh(word_net *net, int threads);

/* Without embeddings and projections. A pass with dropout drops words here. */
word_batch word_batch_of(pass *p, const word_net *net, const example *texts, size_t count,
                         bool shifted);

tensor word_net_embed(pass *p, const word_net *net, const int32_t *ids, size_t count);
/* Fills `to`, [rows, projection.rows], and points `projections` at its rows. */
void word_net_project(pass *p, const word_net *net, tensor embeddings, float *to,
                      const float **projections);

/* As the trainable's. */
outcome word_net_forward(pass *p, const word_net *net, const example *texts, size_t count,
                         const float *shift);
const float *word_net_backward(pass *p, const word_net *net, const outcome *o, tensor d_logits,
                               const float *d_features);

/* The logits, without dropout, of a batch that has its projections. */
tensor word_net_classify(pass *p, const word_net *net, const word_batch *b);
