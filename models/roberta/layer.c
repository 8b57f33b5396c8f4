#include "models/roberta/layer.h"

#include "nn/dropout.h"

static tensor add_norm(pass *p, const linear *l, const layer_norm *norm, float dropout,
                       size_t omitted_rows, tensor input, tensor residual, sublayer_trace *t)
{
    t->input = input;
    t->keep =
        dropout_draw(p, dropout, omitted_rows * residual.columns, residual.rows * residual.columns);
    t->sum = t->keep
                 ? dropout_apply(p, linear_forward(p, l, input, nullptr), t->keep, residual.data)
                 : linear_forward(p, l, input, residual.data);
    return layer_norm_forward(p, norm, t->sum);
}

/* Returns the input's gradient, and leaves the residual's in *d. */
static tensor add_norm_backward(pass *p, const linear *l, const layer_norm *norm,
                                const sublayer_trace *t, tensor *d)
{
    *d = layer_norm_backward(p, norm, t->sum, *d);
    return linear_backward(p, l, t->input, nullptr, dropout_apply(p, *d, t->keep, nullptr),
                           nullptr);
}

static tensor project(pass *p, const linear *l, tensor x, const size_t *spread, const batch *b)
{
    return gather_forward(p, linear_forward(p, l, x, nullptr), spread, b->tokens);
}

static tensor attend(pass *p, const encoder_config *c, const encoder_layer *l, const batch *b,
                     const size_t *spread, size_t omitted_pairs, layer_trace *t)
{
    const tensor q = t->narrow ? linear_forward(p, &l->query, t->asking, nullptr)
                               : project(p, &l->query, t->x, spread, b);
    if (t->narrow && l->lone.count > 0)
        return lone_query_forward(p, &l->lone, q, gather_forward(p, t->x, spread, b->tokens),
                                  b->sequences);
    t->attention = (attention){
        .heads = c->heads,
        .dropout = c->dropout.attention,
        .omitted_pairs = omitted_pairs,
        .of = {q, project(p, &l->key, t->x, spread, b), project(p, &l->value, t->x, spread, b)},
        .queries = t->narrow ? b->reads : b->sequences,
        .keys = b->sequences,
    };
    return attention_forward(p, &t->attention);
}

tensor layer_forward(pass *p, const encoder_config *c, const encoder_layer *l, const batch *b,
                     tensor x, const size_t *spread, bool narrow, layer_trace *t)
{
    *t = (layer_trace){.x = x, .asking = gather_forward(p, x, spread, b->tokens), .narrow = narrow};
    if (narrow)
        t->asking = gather_forward(p, t->asking, b->read_rows, b->reads.starts[b->reads.count]);
    const asking_size omitted = narrow ? b->omitted_reads : b->omitted_tokens;
    const tensor context = attend(p, c, l, b, spread, omitted.pairs, t);
    t->attended = add_norm(p, &l->mix, &l->attention_norm, c->dropout.mix, omitted.rows, context,
                           t->asking, &t->mix);
    const tensor inner = linear_activate(p, &l->up, t->attended, &t->before_activation);
    return add_norm(p, &l->down, &l->output_norm, c->dropout.down, omitted.rows, inner, t->attended,
                    &t->down);
}

tensor layer_backward(pass *p, const encoder_layer *l, const batch *b, const layer_trace *t,
                      tensor dy)
{
    tensor d = dy; /* follows the residual stream down */
    const tensor d_inner = add_norm_backward(p, &l->down, &l->output_norm, &t->down, &d);
    d = linear_backward(p, &l->up, t->attended, t->before_activation, d_inner, d.data);
    const tensor d_context = add_norm_backward(p, &l->mix, &l->attention_norm, &t->mix, &d);

    const projections d_of = attention_backward(p, &t->attention, d_context);
    d = linear_backward(p, &l->query, t->asking, nullptr, d_of.q, d.data);
    d = gather_backward(p, b->tokens, t->narrow ? b->read_rows : nullptr, d);
    d = linear_backward(p, &l->key, t->x, nullptr, d_of.k, d.data);
    return linear_backward(p, &l->value, t->x, nullptr, d_of.v, d.data);
}
