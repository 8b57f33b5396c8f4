#include "models/words/network.h"

#include <math.h>

#include "base/numbers.h"
#include "nn/dropout.h"
#include "nn/multiply.h"
#include "nn/windows.h"

static size_t feature_width(const word_net *net)
{
    return net->shape.encoder->maps * net->shape.units;
}

bool word_net_bind(word_net *net, size_t words, size_t classes, const kernel_set *kernels, binder b)
{
    const word_shape *s = &net->shape;
    binder head = b;
    head.deviation = 1 / sqrt(3. * (double)feature_width(net));
    b.deviation = 1 / sqrt((double)s->width); /* for embeddings of about unit length */
    if (b.checkpoint)
        b.fresh = nullptr;
    net->band = round_up(s->units, BAND_UNIT);
    const size_t outputs = s->encoder->bands * net->band;
    net->projection = (tensor){nullptr, outputs, s->width};
    return bind_table(&b, "emb_layer.embedding", words, s->width, &net->table) &&
           s->encoder->bind(net, b) &&
           bind_linear(&head, "out", classes, feature_width(net), &net->head) &&
           (net->projection.data =
                arena_zalloc(b.memory, outputs * s->width, sizeof(float), b.err)) &&
           (net->projection_bias = arena_zalloc(b.memory, outputs, sizeof(float), b.err)) &&
           gemm_allocate(&net->packed_projection, kernels->gemm[PRECISION_FP32], outputs, s->width,
                         b.memory, b.err);
}

void word_net_refresh(word_net *net, int threads)
{
    net->shape.encoder->arrange(net);
    gemm_pack_all(&net->packed_projection, net->projection.data, net->shape.width, false, threads);
}

static size_t padded_size(const word_shape *s, size_t words)
{
    return s->reads_padding ? words + min_size(s->length - words, s->encoder->padding_needed)
                            : words;
}

/* The words of texts that the pass omits take their draws all the same. */
static void draw_for(pass *p, const example *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < texts[i].count; j++)
            rng_next(p->random);
}

word_batch word_batch_of(pass *p, const word_net *net, const example *texts, size_t count,
                         bool shifted)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += padded_size(&net->shape, texts[i].count);
    size_t *starts = pass_alloc(p, count + 1, sizeof *starts);
    size_t *keys = pass_alloc(p, total, sizeof *keys); /* an id; above it, a shifted word's place */
    if (p->failed)
        return (word_batch){};

    const double dropping = p->random ? net->shape.word_dropout : 0;
    if (dropping > 0)
        draw_for(p, texts - p->omitted.before, p->omitted.before);
    size_t at = starts[0] = 0;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < texts[i].count; j++, at++) {
            const bool dropped = dropping > 0 && rng_uniform(p->random) < dropping;
            const size_t place = shifted ? at + 1 : 0;
            keys[at] = place << 32 | (size_t)(dropped ? net->unknown : texts[i].ids[j]);
        }
        starts[i + 1] = starts[i] + padded_size(&net->shape, texts[i].count);
        while (at < starts[i + 1])
            keys[at++] = (size_t)net->padding;
    }
    if (dropping > 0)
        draw_for(p, texts + count, p->omitted.after);

    const windows words = find_windows(p, (row_grid){keys, total, 1}, 1, 1);
    int32_t *ids = pass_alloc(p, words.distinct, sizeof *ids);
    for (size_t row = 0; ids && row < words.distinct; row++)
        ids[row] = (int32_t)words.members[row];
    return (word_batch){.texts = {starts, count},
                        .rows = words.places.rows,
                        .ids = ids,
                        .row_count = words.distinct,
                        .projections = pass_alloc(p, words.distinct, sizeof(float *))};
}

tensor word_net_embed(pass *p, const word_net *net, const int32_t *ids, size_t count)
{
    return embedding_forward(p, &(lookup){&net->table, ids}, 1, net->shape.width, count);
}

void word_net_project(pass *p, const word_net *net, tensor embeddings, float *to,
                      const float **projections)
{
    const size_t size = net->projection.rows;
    multiply_packed(p, embeddings, &net->packed_projection,
                    &(epilogue){.bias = net->projection_bias, .y = to, .stride = size});
    for (size_t row = 0; !p->failed && row < embeddings.rows; row++)
        projections[row] = to + row * size;
}

static tensor encode(pass *p, const word_net *net, const word_batch *b, const void **trace)
{
    const tensor features = tensor_new(p, b->texts.count, feature_width(net));
    if (!p->failed)
        *trace = net->shape.encoder->forward(p, net, b, features);
    return features;
}

tensor word_net_classify(pass *p, const word_net *net, const word_batch *b)
{
    const void *unused;
    return linear_forward(p, &net->head, encode(p, net, b, &unused), nullptr);
}

typedef struct {
    word_batch batch;
    const size_t *shifted_rows; /* of the real words, in order; nullptr without a shift */
    size_t shifted_count;
    const float *keep_features;
    const void *encoder;
    tensor head_input;
} word_trace;

static void add_shift(pass *p, const example *texts, const float *shift, tensor x, word_trace *t)
{
    const word_batch *b = &t->batch;
    size_t *rows = pass_alloc(p, x.rows, sizeof *rows);
    t->shifted_rows = rows;
    for (size_t i = 0; rows && i < b->texts.count; i++) {
        for (size_t j = 0; j < texts[i].count; j++, shift += x.columns) {
            const size_t row = rows[t->shifted_count++] = b->rows[b->texts.starts[i] + j];
            add_scaled(tensor_row(x, row), 1, shift, x.columns);
        }
    }
}

outcome word_net_forward(pass *p, const word_net *net, const example *texts, size_t count,
                         const float *shift)
{
    word_trace *t = pass_alloc(p, 1, sizeof *t);
    if (!t)
        return (outcome){};
    *t = (word_trace){.batch = word_batch_of(p, net, texts, count, shift)};
    word_batch *b = &t->batch;
    if (!b->projections)
        return (outcome){};
    const tensor x = word_net_embed(p, net, b->ids, b->row_count);
    if (shift)
        add_shift(p, texts, shift, x, t);
    b->embeddings = x;
    word_net_project(p, net, b->embeddings, tensor_new(p, x.rows, net->projection.rows).data,
                     b->projections);

    const tensor features = encode(p, net, b, &t->encoder);
    t->keep_features = dropout_draw(p, net->shape.dropout, p->omitted.before * features.columns,
                                    features.rows * features.columns);
    t->head_input = dropout_apply(p, features, t->keep_features, nullptr);
    const tensor logits = linear_forward(p, &net->head, t->head_input, nullptr);
    return (outcome){logits, features, labels_of(p, texts, count), t};
}

const float *word_net_backward(pass *p, const word_net *net, const outcome *o, tensor d_logits,
                               const float *d_features)
{
    const word_trace *t = o->trace;
    const word_batch *b = &t->batch;
    const tensor d_head = linear_backward(p, &net->head, t->head_input, nullptr, d_logits, nullptr);
    const tensor d = dropout_apply(p, d_head, t->keep_features, d_features);
    if (p->failed)
        return nullptr;
    const tensor dx = net->shape.encoder->backward(p, net, b, t->encoder, d);
    embedding_backward(p, &(lookup){&net->table, b->ids}, 1, dx);
    return t->shifted_rows ? gather_forward(p, dx, t->shifted_rows, t->shifted_count).data
                           : nullptr;
}
