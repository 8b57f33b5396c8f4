#include "models/charcnn/network.h"

#include <math.h>
#include <stdio.h>

#include "base/numbers.h"
#include "models/charcnn/input.h"
#include "nn/dropout.h"

static const struct {
    size_t taps;
    bool pooled;
} stages[CONVOLUTIONS] = {{7, true}, {7, true}, {3, false}, {3, false}, {3, false}, {3, true}};

/* Each position that the last pool leaves sees CHARCNN_LEAST_LENGTH inputs, this far apart. */
enum { STRIDE = TRIPLE * TRIPLE * TRIPLE };

static size_t final_positions(const charcnn *net)
{
    return (net->shape.length - CHARCNN_LEAST_LENGTH) / STRIDE + 1;
}

size_t charcnn_length_for(size_t inputs)
{
    return CHARCNN_LEAST_LENGTH +
           round_up(max_size(inputs, CHARCNN_LEAST_LENGTH) - CHARCNN_LEAST_LENGTH, STRIDE);
}

/* One more stride of zeros gives every layer whole triples. It reaches no position that is kept. */
static input_layout layout_of(const charcnn *net)
{
    const size_t read = CHARCNN_LEAST_LENGTH + (final_positions(net) - 1) * STRIDE;
    return (input_layout){read, read + STRIDE, net->table.names.count > 0, net->table.numeric};
}

/* Fresh weights keep the signal's size through a ReLU (He et al., 2015). */
static bool bind_relu_layer(binder *b, const char *kind, size_t number, size_t outputs,
                            size_t inputs, linear *l)
{
    char name[16];
    snprintf(name, sizeof name, "%s%zu", kind, number);
    b->deviation = sqrt(2 / (double)inputs);
    l->act = ACTIVATION_RELU;
    return bind_weight(b, name, outputs, inputs, l) &&
           bind_vector(b, name, "bias", outputs, &l->bias, &l->bias_gradient);
}

static bool bind_first(binder *b, charcnn *net)
{
    input_convolution *l = &net->first;
    *l = (input_convolution){stages->taps, layout_of(net).table ? 1 : ALPHABET_SIZE,
                             .outputs = net->shape.channels};
    const size_t rows = l->taps * l->inputs;
    embedding table = {};
    float *room = arena_alloc(b->memory, rows, l->outputs * sizeof *room, b->err);
    b->deviation = sqrt(1 / (double)l->taps);
    if (!room || !bind_table(b, "conv1", rows, l->outputs, &table))
        return false;
    l->weight = stored_rows(table.table, 0, rows, room);
    l->weight_gradient = table.gradient;
    return bind_vector(b, "conv1", "bias", l->outputs, &l->bias, &l->bias_gradient) &&
           input_convolution_init(l, b->memory, b->err);
}

bool charcnn_bind(charcnn *net, size_t classes, binder b, const runtime *r)
{
    const charcnn_shape s = net->shape;
    binder last = b; /* in a checkpoint, only this layer may need replacing */
    if (b.checkpoint)
        b.fresh = nullptr;
    bool ok = bind_first(&b, net);
    for (size_t i = 1; ok && i < CONVOLUTIONS; i++) {
        convolution *l = &net->rest[i - 1];
        ok =
            bind_relu_layer(&b, "conv", i + 1, s.channels, stages[i].taps * s.channels, &l->taps) &&
            convolution_init(l, stages[i].taps, stages[i].pooled, r->kernels, b.memory, b.err);
    }
    last.deviation = sqrt(1 / (double)s.dense);
    return ok &&
           bind_relu_layer(&b, "dense", 1, s.dense, final_positions(net) * s.channels,
                           &net->flat.whole) &&
           flat_linear_init(&net->flat, b.memory, b.err) &&
           bind_relu_layer(&b, "dense", 2, s.dense, s.dense, &net->hidden.whole) &&
           flat_linear_init(&net->hidden, b.memory, b.err) &&
           bind_linear(&last, "classifier", classes, s.dense, &net->output);
}

void charcnn_refresh(pass *p, charcnn *net)
{
    input_convolution_refresh(p, &net->first);
    for (size_t i = 0; i < COUNT_OF(net->rest); i++)
        convolution_refresh(p, &net->rest[i]);
    flat_linear_refresh(p, &net->flat);
    flat_linear_refresh(p, &net->hidden);
}

static tensor drop(pass *p, const charcnn *net, tensor x, const float **keep)
{
    *keep = dropout_draw(p, net->shape.dropout, p->omitted.before * x.columns, x.rows * x.columns);
    return dropout_apply(p, x, *keep, nullptr);
}

tensor charcnn_forward(pass *p, const charcnn *net, const example *examples, size_t count,
                       const float *shift, charcnn_trace *t)
{
    t->shifted = shift;
    const feature_map x = lay_out_input(p, layout_of(net), examples, count, shift, &t->fixed_rows);
    triples *stage = t->convolutions;
    *stage = input_convolution_forward(p, &net->first, x);
    for (size_t i = 0; i < COUNT_OF(net->rest); i++, stage++)
        stage[1] = convolution_forward(p, &net->rest[i], stage->y);

    const tensor hidden_input =
        drop(p, net, flat_linear_forward(p, &net->flat, stage->y, &t->flat), &t->hidden_keep);
    t->features =
        flat_linear_forward(p, &net->hidden, single_positions(p, hidden_input), &t->hidden);
    t->output_input = drop(p, net, t->features, &t->output_keep);
    return linear_forward(p, &net->output, t->output_input, nullptr);
}

static tensor zeros_like_input(pass *p, const triples *stage)
{
    return tensor_zeros(p, stage->x.rows.rows, stage->x.rows.columns);
}

const float *charcnn_backward(pass *p, const charcnn *net, const charcnn_trace *t, tensor d_logits,
                              const float *d_features)
{
    tensor d = linear_backward(p, &net->output, t->output_input, nullptr, d_logits, nullptr);
    d = dropout_apply(p, d, t->output_keep, d_features);
    d = flat_linear_backward(p, &net->hidden, &t->hidden, d);
    d = dropout_apply(p, d, t->hidden_keep, nullptr);

    const triples *stage = &t->convolutions[CONVOLUTIONS - 1];
    d = flat_linear_backward(p, &net->flat, &t->flat, d);
    for (size_t i = COUNT_OF(net->rest); i-- > 0; stage--) {
        const tensor dx = zeros_like_input(p, stage);
        convolution_backward(p, &net->rest[i], stage, d, dx);
        d = dx;
    }
    const tensor dx = t->shifted ? zeros_like_input(p, stage) : (tensor){};
    input_convolution_backward(p, &net->first, stage, d, dx);
    return dx.data ? tensor_row(dx, t->fixed_rows) : nullptr;
}
