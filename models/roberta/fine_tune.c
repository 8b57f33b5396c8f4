#include "models/roberta/fine_tune.h"

#include "base/numbers.h"
#include "models/class_names.h"
#include "models/class_order.h"
#include "models/roberta/export.h"
#include "models/roberta/stack.h"

enum {
    PASS_TOKENS = 1024, /* about 0.7 GB of activations in a base-size encoder */
    BLOCK_TOKENS = 128, /* a masked LM's texts are joined, and cut into blocks */
    MASKED_PERCENT = 15,
};

typedef struct {
    encoder *encoder;
    parameter_set parameters;
    training_start how;
    const size_t *class_swaps;
    int32_t start_id, end_id; /* which are never masked */
} tuned;

typedef struct {
    batch batch;
    stack_trace stack;
    head_trace head;
} trace;

static bool read_text(const void *model, str text, id_array *ids, bool *truncated, error *err)
{
    const encoder *e = ((const tuned *)model)->encoder;
    return tokenizer_encode(e->tokenizer, text, e->max_tokens, ids, truncated, err) &&
           encoder_check_ids(e, ids->items, ids->count, err);
}

static bool is_maskable(const tuned *m, int32_t id)
{
    return id != m->start_id && id != m->end_id;
}

static size_t count_maskable(const tuned *m, const int32_t *ids, size_t count)
{
    size_t maskable = 0;
    for (size_t i = 0; i < count; i++)
        maskable += is_maskable(m, ids[i]);
    return maskable;
}

static size_t masks_among(size_t maskable)
{
    return max_size(1, (maskable * MASKED_PERCENT + 50) / 100);
}

static bool encode_blocks(const trainable *t, labelled_texts texts, arena *memory,
                          example_array *examples, error *err)
{
    const tuned *m = t->model;
    const size_t block = min_size(BLOCK_TOKENS, m->encoder->max_tokens);
    id_array ids = {};
    bool ok = true, truncated;
    for (size_t i = 0; ok && i < texts.count; i++)
        ok = tokenizer_encode(m->encoder->tokenizer, texts.texts[i], SIZE_MAX, &ids, &truncated,
                              err);
    for (size_t at = 0; ok && at < ids.count; at += block) {
        const size_t count = min_size(block, ids.count - at);
        if (count_maskable(m, ids.items + at, count) > 0)
            ok = encoder_check_ids(m->encoder, ids.items + at, count, err) &&
                 add_example((example){ids.items + at, count, 0}, memory, examples, err);
    }
    array_free(&ids);
    return ok;
}

/* What the encoder is given, and what it is to predict. */
typedef struct {
    sequence *sequences;
    size_t *read_rows, *read_starts;
    int *labels;
    size_t rows, reads; /* so far */
} task;

/* Of the chosen tokens, eight in ten become the mask and one in ten a random token. */
static const int32_t *mask_tokens(pass *p, const tuned *m, const example *x, task *t, rng *random)
{
    const tokenizer_info *tokens = tokenizer_describe(m->encoder->tokenizer);
    const size_t vocabulary =
        min_size(tokens->vocabulary_size, m->encoder->weights.words.table->shape[0]);
    int32_t *ids = pass_alloc(p, x->count, sizeof *ids);
    size_t left = count_maskable(m, x->ids, x->count), wanted = masks_among(left);
    for (size_t i = 0; ids && i < x->count; i++) {
        ids[i] = x->ids[i];
        if (!is_maskable(m, ids[i]) || rng_below(random, left--) >= wanted)
            continue;
        wanted--;
        t->read_rows[t->reads] = t->rows + i;
        t->labels[t->reads++] = ids[i];
        const size_t tenth = rng_below(random, 10);
        if (tenth < 9)
            ids[i] = tenth < 8 ? tokens->mask_id : (int32_t)rng_below(random, vocabulary);
    }
    return ids;
}

static task set_task(pass *p, const tuned *m, const example *examples, size_t count, rng *random)
{
    size_t tokens = 0;
    for (size_t i = 0; i < count; i++)
        tokens += examples[i].count;
    task t = {
        .sequences = pass_alloc(p, count, sizeof *t.sequences),
        .read_rows = pass_alloc(p, tokens, sizeof *t.read_rows),
        .read_starts = pass_alloc(p, count + 1, sizeof *t.read_starts),
        .labels = pass_alloc(p, tokens, sizeof *t.labels),
    };
    if (!p->failed)
        t.read_starts[0] = 0;
    for (size_t i = 0; !p->failed && i < count; t.rows += examples[i++].count) {
        t.sequences[i] = (sequence){.ids = examples[i].ids, .count = examples[i].count};
        if (m->how.class_names) {
            t.read_rows[t.reads] = t.rows;
            t.labels[t.reads++] = examples[i].label;
        } else {
            t.sequences[i].ids = mask_tokens(p, m, &examples[i], &t, random);
        }
        t.read_starts[i + 1] = t.reads;
    }
    return t;
}

/* Draws the masks of examples that the pass omits, and measures them. */
static void omit(pass *p, const tuned *m, example_list examples, rng *random, asking_size *tokens,
                 asking_size *reads)
{
    *tokens = *reads = (asking_size){};
    if (examples.count == 0)
        return;
    const task t = set_task(p, m, examples.items, examples.count, random);
    for (size_t i = 0; !p->failed && i < examples.count; i++) {
        const size_t length = examples.items[i].count;
        tokens->pairs += length * length;
        reads->pairs += (t.read_starts[i + 1] - t.read_starts[i]) * length;
    }
    tokens->rows = t.rows;
    reads->rows = t.reads;
}

static outcome forward(pass *p, const void *model, const example *examples, size_t count,
                       const float *shift, rng *targets)
{
    const encoder *e = ((const tuned *)model)->encoder;
    const example_list before = {examples - p->omitted.before, p->omitted.before},
                       after = {examples + count, p->omitted.after};
    asking_size tokens, reads, unused;
    omit(p, model, before, targets, &tokens, &reads);
    const task wanted = set_task(p, model, examples, count, targets);
    omit(p, model, after, targets, &unused, &unused);
    trace *t = pass_alloc(p, 1, sizeof *t);
    if (p->failed || !batch_build(p, e, wanted.sequences, count, &t->batch))
        return (outcome){};
    t->batch.shift = shift;
    t->batch.omitted_tokens = tokens;
    t->batch.omitted_reads = reads;
    t->batch.read_rows = wanted.read_rows;
    t->batch.reads.starts = wanted.read_starts;
    const tensor states = stack_forward(p, e, &t->batch, READ_TOKENS, &t->stack);
    const tensor logits = head_forward(p, e, states, &t->head);
    return (outcome){logits, t->head.features, wanted.labels, t};
}

static const float *backward(pass *p, const void *model, const outcome *o, tensor d_logits,
                             const float *d_features)
{
    const encoder *e = ((const tuned *)model)->encoder;
    const trace *t = o->trace;
    const tensor d_states = head_backward(p, e, &t->head, d_logits, d_features);
    return stack_backward(p, e, &t->batch, &t->stack, d_states).data;
}

static tensor body_output(const outcome *o)
{
    return ((const trace *)o->trace)->head.input;
}

static bool freeze(void *model, error *err)
{
    return encoder_prepare(((tuned *)model)->encoder, PRECISION_FP32, err);
}

static bool describe(const void *model, const char *folder, error *err)
{
    const tuned *m = model;
    return export_config(&m->encoder->config, m->how.class_names, m->how.classes, folder, err) &&
           export_tokenizer(m->encoder->folder.items, folder, err);
}

static void close_tuned(void *model)
{
    tuned *m = model;
    encoder_close(m->encoder);
    parameters_free(&m->parameters);
    free(m);
}

/* An empty text has nothing but these. */
static bool find_start_and_end(tuned *m, error *err)
{
    id_array ids = {};
    bool truncated;
    const bool ok =
        tokenizer_encode(m->encoder->tokenizer, str_of(""), SIZE_MAX, &ids, &truncated, err);
    m->start_id = ids.count > 0 ? ids.items[0] : -1;
    m->end_id = ids.count > 0 ? ids.items[ids.count - 1] : -1;
    array_free(&ids);
    return ok;
}

static bool align_head(tuned *m, error *err)
{
    encoder *e = m->encoder;
    const size_t count = m->how.classes;
    const char *const *stored = class_names_read(e->config.root, count, &e->memory, err);
    m->class_swaps =
        stored ? class_swaps_for(stored, m->how.class_names, count, &e->memory, err) : nullptr;
    swap_head_rows(m->class_swaps, &e->weights.head_output);
    return m->class_swaps;
}

bool fine_tune_open(const char *name, const training_start *how, trainable *out, error *err)
{
    tuned *m = calloc(1, sizeof *m);
    if (!m)
        return FAIL_MEMORY(err);
    m->how = *how;
    const encoder_choices choices = {
        .head = how->class_names ? HEAD_CLASSIFIER : HEAD_MASKED_LM,
        .isa = how->isa,
        .threads = how->threads,
        .learned = &m->parameters,
        .classes = how->classes,
        .seed = how->seed,
    };
    uint64_t fingerprint;
    if (!encoder_open(name, &choices, &m->encoder, err) ||
        (how->class_names && !align_head(m, err)) ||
        !encoder_fingerprint(m->encoder, &fingerprint, err) || !find_start_and_end(m, err)) {
        close_tuned(m);
        return false;
    }
    const size_t *shape = m->encoder->weights.head_output.weight->shape;
    *out = (trainable){
        .model = m,
        .runtime = &m->encoder->runtime,
        .parameters = &m->parameters,
        .outputs = shape[0],
        .feature_width = shape[1],
        .pass_ids = PASS_TOKENS,
        .fingerprint = fingerprint,
        .takes_bf16 = true,
        .class_swaps = m->class_swaps,
        .embedding_width = m->encoder->config.embedding_width,
        .tokenize = read_text,
        .encode = how->class_names ? encode_each : encode_blocks,
        .forward = forward,
        .backward = backward,
        .body_output = how->class_names ? body_output : nullptr,
        .freeze = freeze,
        .describe = describe,
        .close = close_tuned,
    };
    return true;
}
