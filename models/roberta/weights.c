/* Which of a checkpoint's tensors make up each layer of an encoder. */
#include <stdio.h>

#include "models/binder.h"
#include "models/roberta/encoder.h"

static bool bind_embeddings(const binder *b, encoder *e)
{
    const encoder_config *c = &e->config;
    encoder_weights *w = &e->weights;
    const size_t width = c->embedding_width;
    w->projection.always_fp32 = true;
    return bind_table(b, "embeddings.word_embeddings", ANY_ROWS, width, &w->words) &&
           bind_table(b, "embeddings.position_embeddings", c->positions, width, &w->positions) &&
           (!c->family->token_types ||
            bind_table(b, "embeddings.token_type_embeddings", ANY_ROWS, width, &w->token_types)) &&
           bind_norm(b, "embeddings.LayerNorm", width, c->epsilon, &w->embedding_norm) &&
           (!c->family->factorized ||
            bind_linear(b, "encoder.embedding_hidden_mapping_in", c->width, width, &w->projection));
}

static bool bind_layer(const binder *b, const encoder_config *c, encoder_layer *l)
{
    const layer_names *names = c->family->layer;
    l->up.act = c->act;
    return bind_linear(b, names->query, c->width, c->width, &l->query) &&
           bind_linear(b, names->key, c->width, c->width, &l->key) &&
           bind_linear(b, names->value, c->width, c->width, &l->value) &&
           bind_linear(b, names->mix, c->width, c->width, &l->mix) &&
           bind_norm(b, names->attention_norm, c->width, c->epsilon, &l->attention_norm) &&
           bind_linear(b, names->up, c->inner_width, c->width, &l->up) &&
           bind_linear(b, names->down, c->width, c->inner_width, &l->down) &&
           bind_norm(b, names->output_norm, c->width, c->epsilon, &l->output_norm);
}

static bool bind_body(binder b, encoder *e, head_kind head)
{
    const encoder_config *c = &e->config;
    const char *prefix = c->family->prefix;
    b.part = "complete encoder";
    snprintf(b.stem, sizeof b.stem, "%s", prefix);

    const size_t count = c->groups * c->group_size;
    e->weights.layers = arena_zalloc(&e->memory, count, sizeof *e->weights.layers, b.err);
    if (!e->weights.layers || !bind_embeddings(&b, e))
        return false;
    for (size_t i = 0; i < count; i++) {
        snprintf(b.stem, sizeof b.stem,
                 c->family->factorized ? "%s%s%zu.albert_layers.%zu." : "%s%s%zu.", prefix,
                 c->family->layer->stem, i / c->group_size, i % c->group_size);
        if (!bind_layer(&b, c, &e->weights.layers[i]))
            return false;
    }
    encoder_layer *last = &e->weights.layers[count - 1];
    return b.learned || head == HEAD_SENTENCE ||
           lone_query_bind(&last->lone, &last->key, &last->value, c->heads, b.linears, b.memory,
                           b.err);
}

static bool bind_classifier(binder b, encoder *e, const encoder_choices *choices)
{
    const encoder_config *c = &e->config;
    const classifier_names *names = &c->family->classifier;
    const bool training = b.learned;
    if (c->labels_tokens && !training)
        return FAIL(b.err, ERROR_UNSUPPORTED,
                    "%s: its head labels tokens or choices, not whole texts",
                    checkpoint_path(e->checkpoint));
    rng random = {choices->seed};
    b.part = "classification head";
    b.fresh = training ? &random : nullptr;

    encoder_weights *w = &e->weights;
    w->head_dense = (linear){.act = names->act, .always_fp32 = true};
    w->head_output.always_fp32 = true;
    return bind_linear(&b, names->output, training ? choices->classes : ANY_ROWS, c->width,
                       &w->head_output) &&
           bind_linear(&b, names->dense, c->width, c->width, &w->head_dense);
}

static bool bind_masked_lm(binder b, encoder *e)
{
    const encoder_config *c = &e->config;
    const mlm_names *names = &c->family->mlm;
    encoder_weights *w = &e->weights;
    b.part = "masked-LM head";
    w->head_dense =
        (linear){.act = c->family->mlm_always_gelu ? ACTIVATION_GELU : c->act, .always_fp32 = true};
    linear *decoder = &w->head_output;
    *decoder = (linear){.weight = w->words.table, .weight_gradient = w->words.gradient};

    /* The decoder's own tensors are the ones that were used, even if config.json ties them. But
     * training has to keep the ties, or transformers would undo it. */
    const bool keep_ties = b.learned && c->tied;
    const bool own_weight = !keep_ties && (!c->tied || binder_find(&b, names->decoder, "weight"));
    const bool own_bias = binder_find(&b, names->decoder, "bias") &&
                          !(keep_ties && binder_find(&b, names->bias_owner, "bias"));
    return bind_linear(&b, names->dense, c->embedding_width, c->width, &w->head_dense) &&
           bind_norm(&b, names->norm, c->embedding_width, c->epsilon, &w->head_norm) &&
           (!own_weight || bind_weight(&b, names->decoder, decoder->weight->shape[0],
                                       c->embedding_width, decoder)) &&
           bind_bias(&b, own_bias ? names->decoder : names->bias_owner, decoder);
}

bool encoder_bind(encoder *e, const encoder_choices *choices, error *err)
{
    const binder b = {
        .checkpoint = e->checkpoint,
        .optional_prefix = e->config.family->prefix, /* a bare encoder has none */
        .memory = &e->memory,
        .linears = &e->weights.linears,
        .learned = choices->learned,
        .deviation = 0.02,
        .err = err,
    };
    return bind_body(b, e, choices->head) &&
           (choices->head != HEAD_CLASSIFIER || bind_classifier(b, e, choices)) &&
           (choices->head != HEAD_MASKED_LM || bind_masked_lm(b, e));
}
