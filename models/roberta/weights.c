/* Finds each layer's tensors in a checkpoint, and checks their shapes against the configuration. */
#include <stdio.h>

#include "models/roberta/encoder.h"

enum { ANY_ROWS = 0, MAX_ROWS = 1 << 22, NAME_SIZE = 160 };

typedef struct {
    encoder *e;
    const encoder_choices *choices;
    char stem[NAME_SIZE]; /* goes before each name */
    const char *part;     /* what a missing tensor belongs to */
    rng *fresh;           /* if set, draws the tensors that are missing or have other rows */
    error *err;
} binder;

typedef struct {
    char text[2 * NAME_SIZE];
} full_name;

static full_name name_of(const binder *b, const char *name, const char *suffix)
{
    full_name full;
    snprintf(full.text, sizeof full.text, "%s%s.%s", b->stem, name, suffix);
    return full;
}

/* A bare encoder's tensors lack the family's prefix. */
static const stored_tensor *find(const binder *b, const char *name, const char *suffix)
{
    const full_name full = name_of(b, name, suffix);
    const char *prefix = b->e->config.family->prefix;
    const stored_tensor *t = checkpoint_find(b->e->checkpoint, full.text);
    return t || !str_starts_with(str_of(full.text), prefix)
               ? t
               : checkpoint_find(b->e->checkpoint, full.text + strlen(prefix));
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

/* The checkpoint's tensor or, for training, a parameter that starts from it. The first checkpoints
 * of BERT use `old_suffix`. */
static bool bind(const binder *b, const char *name, const char *suffix, const char *old_suffix,
                 size_t rows, size_t columns, const stored_tensor **out, float **gradient)
{
    const stored_tensor *t = find(b, name, suffix);
    if (!t && old_suffix)
        t = find(b, name, old_suffix);
    if (b->fresh && !(t && t->shape[0] == rows))
        t = NULL;
    else if (!t || !check_shape(b, t, rows, columns))
        return !t && missing(b, name, suffix);
    *out = t;
    if (!b->choices->learned)
        return true;

    parameter *q = parameter_add(b->choices->learned, name_of(b, name, suffix).text,
                                 t ? t->shape[0] : rows, columns, b->err);
    if (!q)
        return false;
    if (t)
        parameter_load(q, t);
    else if (columns)
        parameter_randomize(q, 0.02, b->fresh);
    *out = &q->view;
    *gradient = q->gradient;
    return true;
}

static bool bind_vector(const binder *b, const char *name, const char *suffix,
                        const char *old_suffix, size_t size, const float **out, float **gradient)
{
    const stored_tensor *t;
    float *room = arena_alloc(&b->e->memory, size, sizeof *room, b->err);
    if (!room || !bind(b, name, suffix, old_suffix, size, 0, &t, gradient))
        return false;
    *out = stored_rows(t, 0, 1, room);
    return true;
}

static bool bind_table(const binder *b, const char *name, size_t rows, embedding *l)
{
    return bind(b, name, "weight", NULL, rows, b->e->config.embedding_width, &l->table,
                &l->gradient);
}

static bool bind_norm(const binder *b, const char *name, size_t size, layer_norm *l)
{
    l->epsilon = b->e->config.epsilon;
    return bind_vector(b, name, "weight", "gamma", size, &l->gain, &l->gain_gradient) &&
           bind_vector(b, name, "bias", "beta", size, &l->bias, &l->bias_gradient);
}

static bool bind_bias(const binder *b, const char *name, linear *l)
{
    return bind_vector(b, name, "bias", NULL, l->weight->shape[0], &l->bias, &l->bias_gradient) &&
           array_push(&b->e->weights.linears, l, b->err);
}

static bool bind_linear(const binder *b, const char *name, size_t outputs, size_t inputs, linear *l)
{
    return bind(b, name, "weight", NULL, outputs, inputs, &l->weight, &l->weight_gradient) &&
           bind_bias(b, name, l);
}

static bool bind_embeddings(const binder *b)
{
    const encoder_config *c = &b->e->config;
    encoder_weights *w = &b->e->weights;
    const size_t width = c->embedding_width;
    w->projection.always_fp32 = true;
    return bind_table(b, "embeddings.word_embeddings", ANY_ROWS, &w->words) &&
           bind_table(b, "embeddings.position_embeddings", c->positions, &w->positions) &&
           (!c->family->token_types ||
            bind_table(b, "embeddings.token_type_embeddings", ANY_ROWS, &w->token_types)) &&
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

static bool bind_body(binder b)
{
    encoder *e = b.e;
    const encoder_config *c = &e->config;
    const char *prefix = c->family->prefix;
    b.part = "complete encoder";
    snprintf(b.stem, sizeof b.stem, "%s", prefix);

    const size_t count = c->groups * c->group_size;
    e->weights.layers = arena_zalloc(&e->memory, count, sizeof *e->weights.layers, b.err);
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

static bool bind_classifier(binder b)
{
    const encoder_config *c = &b.e->config;
    const classifier_names *names = &c->family->classifier;
    const bool training = b.choices->learned;
    if (c->labels_tokens && !training)
        return FAIL(b.err, ERROR_UNSUPPORTED,
                    "%s: its head labels tokens or choices, not whole texts",
                    checkpoint_path(b.e->checkpoint));
    rng random = {b.choices->seed};
    b.part = "classification head";
    b.fresh = training ? &random : NULL;

    encoder_weights *w = &b.e->weights;
    w->head_dense = (linear){.act = names->act, .always_fp32 = true};
    w->head_output.always_fp32 = true;
    return bind_linear(&b, names->output, training ? b.choices->classes : ANY_ROWS, c->width,
                       &w->head_output) &&
           bind_linear(&b, names->dense, c->width, c->width, &w->head_dense);
}

static bool bind_masked_lm(binder b)
{
    const encoder_config *c = &b.e->config;
    const mlm_names *names = &c->family->mlm;
    encoder_weights *w = &b.e->weights;
    b.part = "masked-LM head";
    w->head_dense =
        (linear){.act = c->family->mlm_always_gelu ? ACTIVATION_GELU : c->act, .always_fp32 = true};
    linear *decoder = &w->head_output;
    *decoder = (linear){.weight = w->words.table, .weight_gradient = w->words.gradient};

    /* The decoder's own tensors are the ones that were used, even if config.json ties them. But
     * training has to keep the ties, or transformers would undo it. */
    const bool keep_ties = b.choices->learned && c->tied;
    const bool own_weight = !keep_ties && (!c->tied || find(&b, names->decoder, "weight"));
    const bool own_bias =
        find(&b, names->decoder, "bias") && !(keep_ties && find(&b, names->bias_owner, "bias"));
    return bind_linear(&b, names->dense, c->embedding_width, c->width, &w->head_dense) &&
           bind_norm(&b, names->norm, c->embedding_width, &w->head_norm) &&
           (!own_weight || bind(&b, names->decoder, "weight", NULL, decoder->weight->shape[0],
                                c->embedding_width, &decoder->weight, &decoder->weight_gradient)) &&
           bind_bias(&b, own_bias ? names->decoder : names->bias_owner, decoder);
}

bool encoder_bind(encoder *e, const encoder_choices *choices, error *err)
{
    const binder b = {.e = e, .choices = choices, .err = err};
    return bind_body(b) && (choices->head != HEAD_CLASSIFIER || bind_classifier(b)) &&
           (choices->head != HEAD_MASKED_LM || bind_masked_lm(b));
}
