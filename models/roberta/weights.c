/* Finds each layer's tensors in a checkpoint, and checks their shapes against the configuration. */
#include <stdio.h>

#include "models/roberta/encoder.h"

enum { ANY_ROWS = 0, MAX_ROWS = 1 << 22, NAME_SIZE = 160 };

typedef struct {
    encoder *e;
    char stem[NAME_SIZE]; /* goes before each name */
    const char *part;     /* what a missing tensor belongs to */
    error *err;
} binder;

static const stored_tensor *find(const binder *b, const char *name, const char *suffix)
{
    char full[2 * NAME_SIZE];
    snprintf(full, sizeof full, "%s%s.%s", b->stem, name, suffix);
    return checkpoint_find(b->e->checkpoint, full);
}

static bool missing(const binder *b, const char *name, const char *suffix)
{
    return FAIL(b->err, ERROR_FORMAT, "%s: no %s: the tensor %s%s.%s is missing",
                checkpoint_path(b->e->checkpoint), b->part, b->stem, name, suffix);
}

/* `columns` is 0 for a vector. */
static bool check_shape(const binder *b, const stored_tensor *t, size_t rows, size_t columns)
{
    if (t->type == DTYPE_OTHER)
        return FAIL(b->err, ERROR_UNSUPPORTED, "%s: %s is not fp32, fp16 or bf16", t->path,
                    t->name);
    const bool rows_fit =
        rows == ANY_ROWS ? t->shape[0] >= 1 && t->shape[0] <= MAX_ROWS : t->shape[0] == rows;
    if (t->rank == (columns ? 2 : 1) && rows_fit && (!columns || t->shape[1] == columns))
        return true;

    buffer shapes = {0};
    bool ok = buffer_format(&shapes, b->err, "[");
    for (size_t i = 0; ok && i < t->rank; i++)
        ok = buffer_format(&shapes, b->err, i > 0 ? ", %zu" : "%zu", t->shape[i]);
    if (ok && buffer_format(&shapes, b->err, rows ? "], expected [%zu" : "], expected [n", rows) &&
        buffer_format(&shapes, b->err, columns ? ", %zu]" : "]", columns))
        error_set(b->err, ERROR_FORMAT, "%s: %s is %s", t->path, t->name, shapes.items);
    array_free(&shapes);
    return false;
}

static bool bind_matrix(const binder *b, const char *name, size_t rows, size_t columns,
                        const stored_tensor **out)
{
    *out = find(b, name, "weight");
    return *out ? check_shape(b, *out, rows, columns) : missing(b, name, "weight");
}

/* Copies it. The first checkpoints of BERT use `old_suffix`. */
static bool bind_vector(const binder *b, const char *name, const char *suffix,
                        const char *old_suffix, size_t size, const float **out)
{
    const stored_tensor *t = find(b, name, suffix);
    if (!t && !(old_suffix && (t = find(b, name, old_suffix))))
        return missing(b, name, suffix);
    float *copy = NULL;
    if (!check_shape(b, t, size, 0) ||
        !(copy = arena_alloc(&b->e->memory, size, sizeof *copy, b->err)))
        return false;
    *out = memmove(copy, stored_rows(t, 0, 1, copy), size * sizeof *copy);
    return true;
}

static bool bind_norm(const binder *b, const char *name, size_t size, layer_norm *l)
{
    l->epsilon = b->e->config.epsilon;
    return bind_vector(b, name, "weight", "gamma", size, &l->gain) &&
           bind_vector(b, name, "bias", "beta", size, &l->bias);
}

static bool bind_linear(const binder *b, const char *name, size_t outputs, size_t inputs, linear *l)
{
    return bind_matrix(b, name, outputs, inputs, &l->weight) &&
           bind_vector(b, name, "bias", NULL, l->weight->shape[0], &l->bias) &&
           array_push(&b->e->weights.linears, l, b->err);
}

static bool bind_embeddings(const binder *b)
{
    const encoder_config *c = &b->e->config;
    encoder_weights *w = &b->e->weights;
    const size_t width = c->embedding_width;
    w->projection.always_fp32 = true;
    return bind_matrix(b, "embeddings.word_embeddings", ANY_ROWS, width, &w->words) &&
           bind_matrix(b, "embeddings.position_embeddings", c->positions, width, &w->positions) &&
           (!c->family->token_types ||
            bind_matrix(b, "embeddings.token_type_embeddings", ANY_ROWS, width, &w->token_types)) &&
           bind_norm(b, "embeddings.LayerNorm", width, &w->embedding_norm) &&
           (!c->family->factorized ||
            bind_linear(b, "encoder.embedding_hidden_mapping_in", c->width, width, &w->projection));
}

static bool bind_layer(const binder *b, encoder_layer *l)
{
    const encoder_config *c = &b->e->config;
    const layer_names *names = c->family->layer;
    l->up.act = c->act;
    return bind_linear(b, names->query, c->width, c->width, &l->query) &&
           bind_linear(b, names->key, c->width, c->width, &l->key) &&
           bind_linear(b, names->value, c->width, c->width, &l->value) &&
           bind_linear(b, names->mix, c->width, c->width, &l->mix) &&
           bind_norm(b, names->attention_norm, c->width, &l->attention_norm) &&
           bind_linear(b, names->up, c->inner_width, c->width, &l->up) &&
           bind_linear(b, names->down, c->width, c->inner_width, &l->down) &&
           bind_norm(b, names->output_norm, c->width, &l->output_norm);
}

static bool bind_body(encoder *e, error *err)
{
    const encoder_config *c = &e->config;
    binder b = {e, "", "complete encoder", err};
    const char *prefix = find(&b, "embeddings.word_embeddings", "weight") ? "" : c->family->prefix;
    snprintf(b.stem, sizeof b.stem, "%s", prefix);

    const size_t count = c->groups * c->group_size;
    e->weights.layers = arena_zalloc(&e->memory, count, sizeof *e->weights.layers, err);
    if (!e->weights.layers || !bind_embeddings(&b))
        return false;
    for (size_t i = 0; i < count; i++) {
        snprintf(b.stem, sizeof b.stem,
                 c->family->factorized ? "%s%s%zu.albert_layers.%zu." : "%s%s%zu.", prefix,
                 c->family->layer->stem, i / c->group_size, i % c->group_size);
        if (!bind_layer(&b, &e->weights.layers[i]))
            return false;
    }
    return true;
}

static bool bind_classifier(encoder *e, error *err)
{
    const encoder_config *c = &e->config;
    const classifier_names *names = &c->family->classifier;
    const binder b = {e, "", "classification head", err};
    if (c->labels_tokens)
        return FAIL(err, ERROR_UNSUPPORTED,
                    "%s: its head labels tokens or choices, not whole texts",
                    checkpoint_path(e->checkpoint));
    encoder_weights *w = &e->weights;
    w->head_dense = (linear){.act = names->act, .always_fp32 = true};
    w->head_output.always_fp32 = true;
    return bind_linear(&b, names->output, ANY_ROWS, c->width, &w->head_output) &&
           bind_linear(&b, names->dense, c->width, c->width, &w->head_dense);
}

static bool bind_masked_lm(encoder *e, error *err)
{
    const encoder_config *c = &e->config;
    const mlm_names *names = &c->family->mlm;
    const binder b = {e, "", "masked-LM head", err};
    encoder_weights *w = &e->weights;
    const size_t vocabulary = w->words->shape[0];
    const activation act = c->family->mlm_always_gelu ? ACTIVATION_GELU : c->act;
    w->head_dense = (linear){.act = act, .always_fp32 = true};
    w->head_output.weight = w->words;

    /* Usually the two biases are one. Where they are not, the decoder's is the one that was used.
     */
    const char *bias_owner = find(&b, names->decoder, "bias") ? names->decoder : names->bias_owner;
    const bool own_decoder = !c->tied || find(&b, names->decoder, "weight");
    return bind_linear(&b, names->dense, c->embedding_width, c->width, &w->head_dense) &&
           bind_norm(&b, names->norm, c->embedding_width, &w->head_norm) &&
           (!own_decoder || bind_matrix(&b, names->decoder, vocabulary, c->embedding_width,
                                        &w->head_output.weight)) &&
           bind_vector(&b, bias_owner, "bias", NULL, vocabulary, &w->head_output.bias) &&
           array_push(&w->linears, &w->head_output, err);
}

bool encoder_bind(encoder *e, head_kind head, error *err)
{
    return bind_body(e, err) && (head != HEAD_CLASSIFIER || bind_classifier(e, err)) &&
           (head != HEAD_MASKED_LM || bind_masked_lm(e, err));
}
