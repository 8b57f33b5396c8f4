#include "models/charcnn/model.h"

#include <xxhash.h>

#include "base/numbers.h"
#include "io/cell.h"
#include "io/file.h"
#include "io/json_write.h"
#include "models/charcnn/first_weights.h"
#include "models/charcnn/input.h"
#include "models/class_names.h"

enum {
    FORMAT = 1,
    /* Ids times channels in one pass. Training's is larger, as it packs weights each time. */
    INFERENCE_BUDGET = 8 << 20,
    TRAINING_BUDGET = 17 << 20,
};

typedef struct {
    charcnn net;
    const char *const *class_names;
    arena memory;
    checkpoint *checkpoint; /* NULL for a preset */
    linear_list linears;
    parameter_set parameters;
    runtime runtime;
} model;

static const charcnn_shape *preset_shape(const char *name)
{
    static const charcnn_shape small = {1014, 256, 1024, .dropout = 0.5f},
                               large = {1014, 1024, 2048, .dropout = 0.5f};
    return strcmp(name, "charcnn") == 0         ? &small
           : strcmp(name, "charcnn-large") == 0 ? &large
                                                : NULL;
}

static bool is_charcnn_preset(const char *name)
{
    return preset_shape(name);
}

static bool read_shape(const json *root, charcnn_shape *s, error *err)
{
    size_t format;
    if (!json_size(root, "format", -1, 1, INT32_MAX, &format, err))
        return false;
    if (format > FORMAT)
        return FAIL(err, ERROR_UNSUPPORTED, "a later Buckler wrote it, in format %zu", format);
    s->dropout = (float)json_number(json_get(root, "dropout"), -1);
    return ((s->dropout >= 0 && s->dropout < 0.99f) ||
            FAIL(err, ERROR_FORMAT, "\"dropout\" is not a rate under 0.99")) &&
           json_size(root, "length", -1, CHARCNN_LEAST_LENGTH, 1 << 15, &s->length, err) &&
           json_size(root, "channels", -1, 1, 1 << 12, &s->channels, err) &&
           json_size(root, "dense", -1, 1, 1 << 14, &s->dense, err) &&
           json_size(root, "classes", -1, 2, 1 << 16, &s->classes, err);
}

static bool read_table(model *m, const json *root, error *err)
{
    charcnn *net = &m->net;
    return table_encoding_read(&net->table, root, &m->memory, err) &&
           (charcnn_length_for(net->table.width) <= net->shape.length ||
            FAIL(err, ERROR_FORMAT, "its columns do not fit in its \"length\""));
}

static bool read_folder(model *m, const char *folder, error *err)
{
    const char *path = arena_format(&m->memory, err, "%s/config.json", folder);
    const json *root = path ? json_load(&m->memory, path, err) : NULL;
    return root &&
           ((read_shape(root, &m->net.shape, err) && read_table(m, root, err)) ||
            FAIL_AT(err, "%s", path)) &&
           (m->class_names = class_names_read(root, m->net.shape.classes, &m->memory, err)) &&
           checkpoint_open(folder, &m->checkpoint, err);
}

static binder binder_of(model *m, error *err)
{
    return (binder){.checkpoint = m->checkpoint,
                    .optional_prefix = "",
                    .part = "complete Char-CNN",
                    .memory = &m->memory,
                    .linears = &m->linears,
                    .err = err};
}

static void close_model(void *opaque)
{
    model *m = opaque;
    if (!m)
        return;
    runtime_free(&m->runtime);
    parameters_free(&m->parameters);
    array_free(&m->linears);
    checkpoint_close(m->checkpoint);
    arena_free(&m->memory);
    free(m);
}

static bool fingerprint(void *opaque, uint64_t *hash, error *err)
{
    const model *m = opaque;
    const charcnn_shape *s = &m->net.shape;
    uint64_t parts[] = {0, s->length, s->channels, s->dense, table_encoding_hash(&m->net.table)};
    const bool ok =
        !m->checkpoint || checkpoint_hash(m->checkpoint, m->runtime.threads, &parts[0], err);
    *hash = XXH3_64bits(parts, sizeof parts);
    return ok;
}

static bool read_text(const void *opaque, str text, id_array *ids, bool *truncated, error *err)
{
    const charcnn *net = &((const model *)opaque)->net;
    *truncated = false;
    return net->table.names.count > 0
               ? table_encode(&net->table, text, ids, err)
               : read_characters(text, net->shape.length, ids, truncated, err);
}

static bool refresh(void *opaque, error *err)
{
    model *m = opaque;
    pass p = pass_begin(&m->runtime, PRECISION_FP32, m->runtime.threads);
    charcnn_refresh(&p, &m->net);
    return pass_end(&p, err);
}

/* ---- As a victim ---- */

static bool locate(const void *opaque, str text, located_tokens *tokens, error *err)
{
    return locate_characters(text, ((const model *)opaque)->net.shape.length, tokens, err);
}

/* Answers as many of the inputs as one pass should take; returns how many. */
static size_t classify_some(pass *p, const charcnn *net, const str *inputs, size_t count,
                            float *logits)
{
    enum { MOST_TEXTS = 256 };
    example texts[MOST_TEXTS];
    size_t taken = 0;
    for (size_t size = 0; taken < min_size(count, MOST_TEXTS) && size < INFERENCE_BUDGET; taken++) {
        texts[taken] =
            (example){(const int32_t *)inputs[taken].data, inputs[taken].size / sizeof(int32_t), 0};
        size += texts[taken].count * net->shape.channels;
    }
    const tensor y = charcnn_forward(p, net, texts, taken, NULL, &(charcnn_trace){0});
    if (!p->failed)
        memcpy(logits, y.data, y.rows * y.columns * sizeof *logits);
    return taken;
}

static bool classify(void *opaque, precision asked, const str *inputs, size_t count, float *logits,
                     error *err)
{
    model *m = opaque;
    pass p = pass_begin(&m->runtime, asked, m->runtime.threads);
    for (size_t done = 0; !p.failed && done < count; arena_reset(&p.scratch))
        done += classify_some(&p, &m->net, inputs + done, count - done,
                              logits + done * m->net.shape.classes);
    return pass_end(&p, err);
}

static bool open_classifier(const char *folder, const char *isa, int threads, classifier *out,
                            error *err)
{
    model *m = calloc(1, sizeof *m);
    if (!(m || FAIL_MEMORY(err)) || !runtime_init(&m->runtime, isa, threads, err) ||
        !read_folder(m, folder, err) || !charcnn_bind(&m->net, binder_of(m, err), &m->runtime) ||
        !refresh(m, err) ||
        !linear_prepare(&m->linears, &m->runtime, PRECISION_FP32, &m->memory, err)) {
        close_model(m);
        return false;
    }
    const bool reads_text = m->net.table.names.count == 0;
    *out = (classifier){
        .model = m,
        .name = checkpoint_path(m->checkpoint),
        .outputs = m->net.shape.classes,
        .output_names = m->class_names,
        .offers = OFFERS_LOGITS,
        .columns = m->net.table.names,
        .alphabet = reads_text ? charcnn_alphabet : NULL,
        .tokenize = read_text,
        .locate = reads_text ? locate : NULL,
        .classify = classify,
        .fingerprint = fingerprint,
        .close = close_model,
    };
    return true;
}

/* ---- In training ---- */

static bool encode(const void *opaque, labelled_texts texts, arena *memory, example_array *examples,
                   error *err)
{
    return encode_each(opaque, read_text, texts, memory, examples, err);
}

static outcome forward(pass *p, const void *opaque, const example *examples, size_t count,
                       const float *shift, rng *targets)
{
    (void)targets;
    charcnn_trace *t = pass_alloc(p, 1, sizeof *t);
    int *labels = pass_alloc(p, count, sizeof *labels);
    if (p->failed)
        return (outcome){0};
    *t = (charcnn_trace){0};
    for (size_t i = 0; i < count; i++)
        labels[i] = examples[i].label;
    const tensor logits =
        charcnn_forward(p, &((const model *)opaque)->net, examples, count, shift, t);
    return (outcome){logits, t->features, labels, t};
}

static const float *backward(pass *p, const void *opaque, const outcome *o, tensor d_logits,
                             const float *d_features)
{
    return charcnn_backward(p, &((const model *)opaque)->net, o->trace, d_logits, d_features);
}

static bool describe(const void *opaque, const char *folder, error *err)
{
    const model *m = opaque;
    const charcnn_shape *s = &m->net.shape;
    buffer text = {0};
    const bool ok = buffer_format(&text, err,
                                  "{\n  \"model_type\": \"charcnn\",\n  \"format\": %d,\n  "
                                  "\"length\": %zu,\n  \"channels\": %zu,\n"
                                  "  \"dense\": %zu,\n  \"classes\": %zu,\n  \"dropout\": ",
                                  FORMAT, s->length, s->channels, s->dense, s->classes) &&
                    json_write_float(&text, s->dropout, err) &&
                    class_names_write(&text, m->class_names, s->classes, err) &&
                    table_encoding_write(&m->net.table, &text, err) &&
                    buffer_format(&text, err, "\n}\n") &&
                    file_write_in(folder, "config.json", buffer_str(&text), err);
    array_free(&text);
    return ok;
}

static bool fit_table(model *m, const training_start *start, error *err)
{
    charcnn *net = &m->net;
    const bool ok = table_encoding_fit(&net->table, start->columns, start->training.texts,
                                       start->training.count, &m->memory, err);
    net->shape.length = charcnn_length_for(net->table.width);
    return ok;
}

/* An id takes some 8 bytes for each channel. An example takes some 56 for each position, padding
 * included, in the lists of windows; and as many for each unit of a dense layer. */
static size_t overhead_ids(const charcnn_shape *s)
{
    return divide_up(56 * (s->length + s->dense), 8 * s->channels);
}

static bool start_training(model *m, const training_start *start, trainable *out, error *err)
{
    m->net.shape.classes = start->classes;
    m->class_names = start->class_names;
    m->net.table.label = start->label_column ?: m->net.table.label;
    binder b = binder_of(m, err);
    b.learned = &m->parameters;
    b.fresh = &(rng){start->seed};
    uint64_t hash;
    if (!runtime_init(&m->runtime, start->isa, start->threads, err) ||
        !charcnn_bind(&m->net, b, &m->runtime))
        return false;
    if (!m->checkpoint && m->net.table.names.count == 0)
        start_as_bag_of_ngrams(&m->net);
    if (!refresh(m, err) || !fingerprint(m, &hash, err))
        return false;
    *out = (trainable){
        .model = m,
        .runtime = &m->runtime,
        .parameters = &m->parameters,
        .outputs = m->net.shape.classes,
        .feature_width = m->net.shape.dense,
        .pass_ids = TRAINING_BUDGET / m->net.shape.channels,
        .overhead_ids = overhead_ids(&m->net.shape),
        .fingerprint = hash,
        .embedding_width = m->net.table.names.count > 0 ? 0 : ALPHABET_SIZE,
        .numeric_columns = m->net.table.numeric,
        .encode = encode,
        .forward = forward,
        .backward = backward,
        .refresh = refresh,
        .describe = describe,
        .close = close_model,
    };
    return true;
}

bool charcnn_open_fresh(charcnn_shape shape, const training_start *start, trainable *out,
                        error *err)
{
    model *m = calloc(1, sizeof *m);
    if (!m)
        return FAIL_MEMORY(err);
    m->net.shape = shape;
    if ((start->columns.count == 0 || fit_table(m, start, err)) &&
        start_training(m, start, out, err))
        return true;
    close_model(m);
    return false;
}

/* A caller that names columns must name the model's own, in its order. */
static bool check_columns(column_names own, column_names given, const char *folder, error *err)
{
    bool same = given.count == 0 || given.count == own.count;
    for (size_t i = 0; same && i < given.count; i++)
        same = cell_equal(str_of(own.names[i]), str_of(given.names[i]));
    return same || FAIL(err, ERROR_INPUT, "%s was trained on %s", folder,
                        own.count > 0 ? "other columns" : "text, not on a table");
}

static bool open_trainable(const char *source, const training_start *start, trainable *out,
                           error *err)
{
    if (is_charcnn_preset(source))
        return charcnn_open_fresh(*preset_shape(source), start, out, err);
    model *m = calloc(1, sizeof *m);
    if ((m || FAIL_MEMORY(err)) && read_folder(m, source, err) &&
        check_columns(m->net.table.names, start->columns, source, err) &&
        start_training(m, start, out, err))
        return true;
    close_model(m);
    return false;
}

const model_kind charcnn_kind = {
    .model_type = "charcnn",
    .is_preset = is_charcnn_preset,
    .defaults = {.learning_rate = 1e-3, .epochs = 4, .batch_size = 128},
    .reads_tables = true,
    .open_classifier = open_classifier,
    .open_trainable = open_trainable,
};
