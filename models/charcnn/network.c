#include "models/charcnn/network.h"

#include <math.h>
#include <stdio.h>
#include <utf8proc.h>

#include "base/utf8.h"
#include "nn/activation.h"
#include "nn/dropout.h"

/* DeepWordBug's: the paper's symbols, with a space in place of their second hyphen. */
static const char alphabet[ALPHABET_SIZE + 1] =
    "abcdefghijklmnopqrstuvwxyz0123456789-,;.!?:'\"/\\|_@#$%^&*~`+ =<>()[]{}";

enum { FIRST_TAPS = 7, POOL = 3 };

static const struct {
    size_t taps;
    bool pooled;
} stages[CONVOLUTIONS] = {{FIRST_TAPS, true}, {7, true},  {3, false},
                          {3, false},         {3, false}, {3, true}};

static size_t final_length(size_t length)
{
    for (size_t i = 0; i < CONVOLUTIONS; i++)
        length = (length - stages[i].taps + 1) / (stages[i].pooled ? POOL : 1);
    return length;
}

/* Fresh weights keep the signal's size through a ReLU (He et al., 2015). With smaller ones, nine
 * layers can sit at chance for hours. */
static bool bind_relu_layer(binder *b, const char *kind, size_t number, size_t outputs,
                            size_t inputs, linear *l)
{
    char name[16];
    snprintf(name, sizeof name, "%s%zu", kind, number);
    b->deviation = sqrt(2 / (double)inputs);
    l->act = ACTIVATION_RELU;
    return bind_linear(b, name, outputs, inputs, l);
}

bool charcnn_bind(charcnn *net, binder b)
{
    const charcnn_shape s = net->shape;
    binder last = b; /* in a checkpoint, only this layer may need replacing */
    if (b.checkpoint)
        b.fresh = NULL;
    b.deviation = sqrt(1. / FIRST_TAPS);
    bool ok =
        bind_table(&b, "conv1", FIRST_TAPS * ALPHABET_SIZE, s.channels, &net->first) &&
        bind_vector(&b, "conv1", "bias", s.channels, &net->first_bias, &net->first_bias_gradient);
    for (size_t i = 1; ok && i < CONVOLUTIONS; i++)
        ok = bind_relu_layer(&b, "conv", i + 1, s.channels, stages[i].taps * s.channels,
                             &net->convolutions[i - 1]);
    ok = ok &&
         bind_relu_layer(&b, "dense", 1, s.dense, final_length(s.length) * s.channels,
                         &net->dense[0]) &&
         bind_relu_layer(&b, "dense", 2, s.dense, s.dense, &net->dense[1]);
    last.deviation = 0.1 / sqrt((double)s.dense); /* so that training starts from even odds */
    return ok && bind_linear(&last, "classifier", s.classes, s.dense, &net->dense[2]);
}

bool charcnn_read(const charcnn *net, str text, id_array *ids, bool *truncated, error *err)
{
    if (!array_reserve(ids, net->shape.length, err))
        return false;
    size_t end = text.size;
    for (size_t count = 0; end > 0 && count < net->shape.length; count++) {
        while (--end > 0 && (text.data[end] & 0xC0) == 0x80)
            continue;
        const int32_t lower = utf8proc_tolower(utf8_next(text, &(size_t){end}));
        const char *found = lower < 0x80 ? memchr(alphabet, lower, ALPHABET_SIZE) : NULL;
        ids->items[ids->count++] = found ? (int32_t)(found - alphabet) : ALPHABET_SIZE;
    }
    *truncated = end > 0;
    return true;
}

static row_grid pad(pass *p, const example *texts, size_t count, size_t length)
{
    size_t *characters = pass_alloc(p, count, length * sizeof *characters);
    for (size_t s = 0; characters && s < count; s++)
        for (size_t i = 0; i < length; i++)
            characters[s * length + i] =
                i < texts[s].count ? (size_t)texts[s].ids[i] : ALPHABET_SIZE;
    return (row_grid){characters, count, length};
}

static const lookup *list_taps(pass *p, const charcnn *net, const windows *w)
{
    lookup *taps = pass_alloc(p, FIRST_TAPS, sizeof *taps);
    int32_t *ids = pass_alloc(p, FIRST_TAPS, w->distinct * sizeof *ids);
    for (size_t tap = 0; ids && tap < FIRST_TAPS; tap++) {
        taps[tap] = (lookup){&net->first, ids};
        for (size_t i = 0; i < w->distinct; i++) {
            const size_t character = w->members[i * FIRST_TAPS + tap];
            *ids++ =
                character < ALPHABET_SIZE ? (int32_t)(tap * ALPHABET_SIZE + character) : NO_ENTRY;
        }
    }
    return taps;
}

/* The first convolution's bias and ReLU wait until after its pool: they commute with a maximum. */
static tensor convolve(pass *p, const charcnn *net, size_t stage, tensor x, row_grid *grid,
                       charcnn_trace *all)
{
    convolution_trace *t = &all->convolutions[stage];
    t->windows = find_windows(p, *grid, stages[stage].taps, 1);
    *grid = t->windows.places;
    if (p->failed)
        return x;
    if (stage == 0) {
        all->taps = list_taps(p, net, &t->windows);
        t->output =
            embedding_forward(p, all->taps, FIRST_TAPS, net->shape.channels, t->windows.distinct);
    } else {
        t->unfolded = unfold_forward(p, x, &t->windows);
        t->output =
            linear_activate(p, &net->convolutions[stage - 1], t->unfolded, &t->before_activation);
    }
    t->pooled = t->output;
    if (stages[stage].pooled) {
        t->pools = find_windows(p, *grid, POOL, POOL);
        *grid = t->pools.places;
        t->pooled = max_pool_forward(p, t->output, &t->pools);
    }
    return stage == 0 ? activation_forward(p, ACTIVATION_RELU, t->pooled, net->first_bias,
                                           &t->before_activation)
                      : t->pooled;
}

/* Returns the gradient of the stage before, if there is one. */
static tensor convolve_backward(pass *p, const charcnn *net, size_t stage, const charcnn_trace *all,
                                tensor d)
{
    const convolution_trace *t = &all->convolutions[stage];
    if (stage == 0) {
        d = activation_backward(p, ACTIVATION_RELU, t->before_activation, d);
        if (p->learning)
            add_rows(p, d, net->first_bias_gradient);
    }
    if (stages[stage].pooled)
        d = max_pool_backward(p, t->output, &t->pools, t->pooled, d);
    if (stage == 0) {
        embedding_backward(p, all->taps, FIRST_TAPS, d);
        return d;
    }
    d = linear_backward(p, &net->convolutions[stage - 1], t->unfolded, t->before_activation, d,
                        NULL);
    return unfold_backward(p, t[-1].pooled.rows, &t->windows, d);
}

tensor charcnn_forward(pass *p, const charcnn *net, const example *texts, size_t count,
                       charcnn_trace *t)
{
    row_grid grid = pad(p, texts, count, net->shape.length);
    tensor x = {0};
    for (size_t stage = 0; stage < CONVOLUTIONS; stage++)
        x = convolve(p, net, stage, x, &grid, t);

    t->whole = (windows){.members = grid.rows, .distinct = count, .size = grid.length};
    x = unfold_forward(p, x, &t->whole);
    for (size_t i = 0; i < DENSE_LAYERS - 1; i++) {
        dense_trace *layer = &t->dense[i];
        layer->input = x;
        layer->output = linear_activate(p, &net->dense[i], x, &layer->before_activation);
        layer->keep = dropout_draw(p, net->shape.dropout, count * net->shape.dense);
        x = dropout_apply(p, layer->output, layer->keep, NULL);
    }
    t->dense[DENSE_LAYERS - 1] = (dense_trace){.input = x};
    return linear_forward(p, &net->dense[DENSE_LAYERS - 1], x, NULL);
}

void charcnn_backward(pass *p, const charcnn *net, const charcnn_trace *t, tensor d_logits,
                      const float *d_features)
{
    tensor d = d_logits;
    for (size_t i = DENSE_LAYERS; i-- > 0;) {
        const dense_trace *layer = &t->dense[i];
        d = dropout_apply(p, d, layer->keep, i == DENSE_LAYERS - 2 ? d_features : NULL);
        d = linear_backward(p, &net->dense[i], layer->input, layer->before_activation, d, NULL);
    }
    d = unfold_backward(p, t->convolutions[CONVOLUTIONS - 1].pooled.rows, &t->whole, d);

    /* No stage has more rows than the first pool. */
    const tensor room = tensor_new(
        p, t->convolutions[0].pools.places.count * t->convolutions[0].pools.places.length,
        net->shape.channels);
    const arena_mark mark = arena_here(&p->scratch);
    for (size_t stage = CONVOLUTIONS - 1; stage > 0; stage--)
        d = tensor_carry(p, convolve_backward(p, net, stage, t, d), room, mark);
    convolve_backward(p, net, 0, t, d);
}
