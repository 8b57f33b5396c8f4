#include "models/roberta/stack.h"

#include "base/numbers.h"
#include "nn/dropout.h"

static size_t list_lookups(const encoder_weights *w, const batch *b, lookup lookups[3])
{
    lookups[0] = (lookup){&w->words, b->ids};
    lookups[1] = (lookup){&w->positions, b->positions};
    lookups[2] = (lookup){&w->token_types, b->types};
    return w->token_types.table ? 3 : 2;
}

static tensor embed(pass *p, const encoder *e, const batch *b, stack_trace *t)
{
    const encoder_weights *w = &e->weights;
    lookup lookups[3];
    const size_t count = list_lookups(w, b, lookups);
    t->embedded = embedding_forward(p, lookups, count, e->config.embedding_width, b->distinct);
    t->embedded = dropout_apply(p, t->embedded, nullptr, b->shift);
    t->keep =
        dropout_draw(p, e->config.dropout.embedding, b->omitted_tokens.rows * t->embedded.columns,
                     b->distinct * t->embedded.columns);
    t->normalized =
        dropout_apply(p, layer_norm_forward(p, &w->embedding_norm, t->embedded), t->keep, nullptr);
    return w->projection.weight ? linear_forward(p, &w->projection, t->normalized, nullptr)
                                : t->normalized;
}

static tensor embed_backward(pass *p, const encoder *e, const batch *b, const stack_trace *t,
                             tensor d)
{
    const encoder_weights *w = &e->weights;
    if (w->projection.weight)
        d = linear_backward(p, &w->projection, t->normalized, nullptr, d, nullptr);
    d = layer_norm_backward(p, &w->embedding_norm, t->embedded,
                            dropout_apply(p, d, t->keep, nullptr));
    lookup lookups[3];
    const size_t count = list_lookups(w, b, lookups);
    embedding_backward(p, lookups, count, d);
    return d;
}

/* ALBERT runs each group of layers several times in a row; in the others a group is one layer. */
static const encoder_layer *layer_at(const encoder *e, size_t step)
{
    const encoder_config *c = &e->config;
    const size_t group = step / c->group_size * c->groups / c->layers;
    return &e->weights.layers[group * c->group_size + step % c->group_size];
}

static size_t step_count(const encoder *e)
{
    return e->config.layers * e->config.group_size;
}

tensor stack_forward(pass *p, const encoder *e, const batch *b, readout how, stack_trace *t)
{
    const size_t steps = how == READ_INNER ? divide_up(2 * step_count(e), 3) : step_count(e);
    t->layers = pass_alloc(p, steps, sizeof *t->layers);
    const tensor room = tensor_new(p, p->recording ? 0 : b->tokens, e->config.width);
    const arena_mark mark = arena_here(&p->scratch);

    tensor x = embed(p, e, b, t);
    for (size_t step = 0; pass_carries_on(p) && step < steps; step++) {
        x = layer_forward(p, &e->config, layer_at(e, step), b, x,
                          step == 0 ? b->distinct_row : nullptr,
                          step == steps - 1 && how == READ_TOKENS, &t->layers[step]);
        if (!p->recording)
            x = tensor_carry(p, x, room, mark);
    }
    return how == READ_MEAN ? mean_forward(p, x, b->sequences) : x;
}

tensor stack_backward(pass *p, const encoder *e, const batch *b, const stack_trace *t,
                      tensor d_states)
{
    const tensor room = tensor_new(p, b->tokens, e->config.width);
    const arena_mark mark = arena_here(&p->scratch);
    tensor d = d_states;
    for (size_t step = step_count(e); pass_carries_on(p) && step-- > 0;)
        d = tensor_carry(p, layer_backward(p, layer_at(e, step), b, &t->layers[step], d), room,
                         mark);
    return embed_backward(p, e, b, t, d);
}

tensor head_forward(pass *p, const encoder *e, tensor states, head_trace *t)
{
    const encoder_weights *w = &e->weights;
    const bool masked_lm = w->head_norm.gain;
    t->input_keep = dropout_draw(p, masked_lm ? 0 : e->config.dropout.head_input,
                                 p->omitted.before * states.columns, states.rows * states.columns);
    t->input = dropout_apply(p, states, t->input_keep, nullptr);
    t->dense = linear_activate(p, &w->head_dense, t->input, &t->before_activation);
    t->features = masked_lm ? layer_norm_forward(p, &w->head_norm, t->dense) : t->dense;
    t->output_keep =
        dropout_draw(p, masked_lm ? 0 : e->config.dropout.head,
                     p->omitted.before * t->features.columns, states.rows * t->features.columns);
    t->output_input = dropout_apply(p, t->features, t->output_keep, nullptr);
    return linear_forward(p, &w->head_output, t->output_input, nullptr);
}

tensor head_backward(pass *p, const encoder *e, const head_trace *t, tensor d_logits,
                     const float *d_features)
{
    const encoder_weights *w = &e->weights;
    tensor d = linear_backward(p, &w->head_output, t->output_input, nullptr, d_logits, nullptr);
    d = dropout_apply(p, d, t->output_keep, d_features);
    if (w->head_norm.gain)
        d = layer_norm_backward(p, &w->head_norm, t->dense, d);
    d = linear_backward(p, &w->head_dense, t->input, t->before_activation, d, nullptr);
    return dropout_apply(p, d, t->input_keep, nullptr);
}
