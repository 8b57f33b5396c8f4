/* What a kind of model supplies to the training loop, and to gradient attacks. */
#pragma once

#include "io/row.h"
#include "nn/parameter.h"
#include "nn/tensor.h"
#include "text/located.h"

/* A text as the model reads it. */
typedef struct {
    const int32_t *ids;
    size_t count;
    int label;
} example;

typedef ARRAY(example) example_array;

typedef struct {
    const example *items;
    size_t count;
} example_list;

typedef struct {
    const str *texts;
    const int *labels; /* nullptr for a model that makes up its own targets */
    size_t count;
} labelled_texts;

/* What a classifier's `tokenize` made of a text. */
static inline example example_of(str ids)
{
    return (example){(const int32_t *)ids.data, ids.size / sizeof(int32_t), 0};
}

/* Appends a copy of x, with its ids in `memory`. */
bool add_example(example x, arena *memory, example_array *examples, error *err);

typedef struct trainable trainable;

/* A classifier's `encode`: one example for each text, with the ids that `tokenize` appends. */
bool encode_each(const trainable *m, labelled_texts texts, arena *memory, example_array *examples,
                 error *err);

typedef struct {
    const char *const *class_names; /* which outlive the model; nullptr for a masked LM */
    size_t classes;
    uint64_t seed; /* for the weights that no checkpoint gives */
    const char *isa;
    int threads;

    /* An untrained model takes its vocabulary or its columns' encoding from these. */
    labelled_texts training;
    column_names columns;     /* if there are any, the texts are a table's rows */
    const char *label_column; /* that table's, which outlives the model; or nullptr */
    const char *vectors;      /* the path of word vectors to start from, or nullptr */
} training_start;

/* One row for each prediction: of an example, or of a masked token. It lives in the pass. */
typedef struct {
    tensor logits;
    tensor features; /* the last hidden layer */
    const int *labels;
    void *trace; /* the model's own, for backward */
} outcome;

/* For a classifier's outcome. nullptr once the pass has failed. */
const int *labels_of(pass *p, const example *examples, size_t count);

typedef struct {
    tensor logits;
    float *features; /* nullptr if the loss does not look at them */
} loss_gradients;

struct trainable {
    void *model;
    runtime *runtime;
    parameter_set *parameters;
    size_t outputs, feature_width;
    size_t pass_ids;      /* the most ids that one pass should take, which bounds its memory */
    size_t overhead_ids;  /* the memory that an example takes however short it is, in ids */
    uint64_t fingerprint; /* of the model that training starts from */
    bool takes_bf16;
    const size_t *class_swaps; /* from that model's classes to these (class_order.h), or nullptr */

    /* The real numbers that the model reads of an example, which an attack can shift: a vector for
     * each id or, of a table's row, the numeric columns. Those lie in [0, 1], and their bits are
     * the row's first ids. One of these two is zero. */
    size_t embedding_width, numeric_columns;

    /* As in a `classifier`. */
    const char *alphabet;
    bool (*tokenize)(const void *model, str text, id_array *ids, bool *truncated, error *err);
    bool (*locate)(const void *model, str text, located_tokens *tokens, error *err);

    /* Appends examples, whose ids live in `memory`. */
    bool (*encode)(const trainable *m, labelled_texts texts, arena *memory, example_array *examples,
                   error *err);
    /* `shift` is nullptr or, in a recording pass, is added to the examples' inputs, end to end.
     * `targets` draws whatever the task itself leaves to chance, such as the masks. */
    outcome (*forward)(pass *p, const void *model, const example *examples, size_t count,
                       const float *shift, rng *targets);
    /* `d_features` may be nullptr. If there was a shift, returns its gradient. */
    const float *(*backward)(pass *p, const void *model, const outcome *o, tensor d_logits,
                             const float *d_features);
    /* What the head reads, [rows, feature_width], where it has a hidden layer of its own and so
     * that is not the outcome's features. May be nullptr. */
    tensor (*body_output)(const outcome *o);
    /* Renews what the model derives from its parameters, once they change. May be nullptr. */
    bool (*refresh)(void *model, error *err);
    /* For when they will change no more: it may then derive more. May be nullptr. */
    bool (*freeze)(void *model, error *err);
    /* Writes config.json and whatever else belongs beside the weights. */
    bool (*describe)(const void *model, const char *folder, error *err);
    void (*close)(void *model);
};

/* Accepts a zeroed one. */
static inline void trainable_close(const trainable *t)
{
    if (t->close)
        t->close(t->model);
}

static inline size_t example_cost(const trainable *m, const example *x)
{
    return m->overhead_ids + x->count;
}

/* Takes examples off the front of *rest: up to that cost, but one at least if there is any. */
example_list take_examples(const trainable *m, example_list *rest, size_t most_ids);

static inline size_t input_size(const trainable *m, const example *x)
{
    return m->numeric_columns + m->embedding_width * x->count;
}

static inline bool trainable_refresh(const trainable *m, error *err)
{
    return !m->refresh || m->refresh(m->model, err);
}
