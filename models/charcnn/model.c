#include "models/charcnn/model.h"

#include "base/numbers.h"
#include "io/cell.h"
#include "io/json_write.h"
#include "models/charcnn/first_weights.h"
#include "models/charcnn/input.h"
#include "models/class_order.h"
#include "models/folder.h"

enum {
    FORMAT = 1,
    /* Ids times channels in one pass. Training's is larger, as it packs weights each time. */
    INFERENCE_BUDGET = 8 << 20,
    TRAINING_BUDGET = 17 << 20,
};

static const char MODEL_TYPE[] = "charcnn";

typedef struct {
    charcnn net;
    model_folder folder;
} model;

static const charcnn_shape *preset_shape(const char *name)
{
    static const charcnn_shape small = {1014, 256, 1024, .dropout = 0.5f},
                               large = {1014, 1024, 2048, .dropout = 0.5f};
    return strcmp(name, "charcnn") == 0         ? &small
           : strcmp(name, "charcnn-large") == 0 ? &large
                                                : nullptr;
}

static bool is_charcnn_preset(const char *name)
{
    return preset_shape(name);
}

static bool is_charcnn_folder(const char *, const json *config)
{
    return strcmp(json_string(json_get(config, "model_type"), ""), MODEL_TYPE) == 0;
}

static bool read_shape(const json *root, charcnn_shape *s, error *err)
{
    return read_dropout(root, "dropout", &s->dropout, err) &&
           json_size(root, "length", -1, CHARCNN_LEAST_LENGTH, 1 << 15, &s->length, err) &&
           json_size(root, "channels", -1, 1, 1 << 12, &s->channels, err) &&
           json_size(root, "dense", -1, 1, 1 << 14, &s->dense, err);
}

static bool read_table(model *m, const json *root, error *err)
{
    charcnn *net = &m->net;
    return table_encoding_read(&net->table, root, &m->folder.memory, err) &&
           (charcnn_length_for(net->table.width) <= net->shape.length ||
            FAIL(err, ERROR_FORMAT, "its columns do not fit in its \"length\""));
}

static bool read_folder(model *m, const char *folder, error *err)
{
    const char *path = arena_format(&m->folder.memory, err, "%s/config.json", folder);
    const json *root = path ? json_load(&m->folder.memory, path, err) : nullptr;
    return root &&
           ((model_folder_read_config(&m->folder, root, FORMAT, err) &&
             read_shape(root, &m->net.shape, err) && read_table(m, root, err)) ||
            FAIL_AT(err, "%s", path)) &&
           checkpoint_open(folder, &m->folder.checkpoint, err);
}

/* With `fresh`, for training. */
static bool bind_network(model *m, const char *isa, int threads, rng *fresh, error *err)
{
    model_folder *f = &m->folder;
    return runtime_init(&f->runtime, isa, threads, err) &&
           charcnn_bind(&m->net, f->classes,
                        model_folder_binder(f, "complete Char-CNN", fresh, err), &f->runtime);
}

static void close_model(void *opaque)
{
    model *m = opaque;
    if (m)
        model_folder_close(&m->folder);
    free(m);
}

static bool fingerprint(void *opaque, uint64_t *hash, error *err)
{
    const model *m = opaque;
    const charcnn_shape *s = &m->net.shape;
    const uint64_t parts[] = {s->length, s->channels, s->dense, table_encoding_hash(&m->net.table)};
    return model_folder_fingerprint(&m->folder, parts, COUNT_OF(parts), hash, err);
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
    pass p = pass_begin(&m->folder.runtime, PRECISION_FP32, m->folder.runtime.threads);
    charcnn_refresh(&p, &m->net);
    return pass_end(&p, err) ||
           (err->kind == ERROR_FORMAT && FAIL_AT(err, "%s", checkpoint_path(m->folder.checkpoint)));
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
        texts[taken] = example_of(inputs[taken]);
        size += texts[taken].count * net->shape.channels;
    }
    tensor_copy_out(p, charcnn_forward(p, net, texts, taken, nullptr, &(charcnn_trace){}), logits);
    watch_count_inputs(p->failed ? 0 : taken);
    return taken;
}

static bool classify(void *opaque, precision asked, const str *inputs, size_t count, float *logits,
                     error *err)
{
    model *m = opaque;
    pass p = pass_begin(&m->folder.runtime, asked, m->folder.runtime.threads);
    for (size_t done = 0; pass_carries_on(&p) && done < count; arena_reset(&p.scratch))
        done += classify_some(&p, &m->net, inputs + done, count - done,
                              logits + done * m->folder.classes);
    return pass_end(&p, err);
}

static bool open_classifier(const char *folder, const char *isa, int threads, classifier *out,
                            error *err)
{
    model *m = calloc(1, sizeof *m);
    if (!(m || FAIL_MEMORY(err)) || !read_folder(m, folder, err) ||
        !bind_network(m, isa, threads, nullptr, err) || !refresh(m, err) ||
        !linear_prepare(&m->folder.linears, &m->folder.runtime, PRECISION_FP32, &m->folder.memory,
                        err)) {
        close_model(m);
        return false;
    }
    const bool reads_text = m->net.table.names.count == 0;
    const classifier own = {
        .model = m,
        .columns = m->net.table.names,
        .alphabet = reads_text ? charcnn_alphabet : nullptr,
        .unknown = "\u200B", /* any character outside the alphabet */
        .tokenize = read_text,
        .locate = reads_text ? locate : nullptr,
        .classify = classify,
        .fingerprint = fingerprint,
        .close = close_model,
    };
    *out = model_folder_classifier(&m->folder, own);
    return true;
}

/* ---- In training ---- */

static outcome forward(pass *p, const void *opaque, const example *examples, size_t count,
                       const float *shift, rng *)
{
    charcnn_trace *t = pass_alloc(p, 1, sizeof *t);
    if (p->failed)
        return (outcome){};
    *t = (charcnn_trace){};
    const tensor logits =
        charcnn_forward(p, &((const model *)opaque)->net, examples, count, shift, t);
    return (outcome){logits, t->features, labels_of(p, examples, count), t};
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
    buffer members = {};
    const bool ok =
        buffer_format(
            &members, err,
            ",\n  \"length\": %zu,\n  \"channels\": %zu,\n  \"dense\": %zu,\n  \"dropout\": ",
            s->length, s->channels, s->dense) &&
        json_write_float(&members, s->dropout, err) &&
        table_encoding_write(&m->net.table, &members, err) &&
        model_folder_write_config(&m->folder, folder, MODEL_TYPE, FORMAT, buffer_str(&members),
                                  err);
    array_free(&members);
    return ok;
}

static bool fit_table(model *m, const training_start *start, error *err)
{
    charcnn *net = &m->net;
    const bool ok = table_encoding_fit(&net->table, start->columns, start->training.texts,
                                       start->training.count, &m->folder.memory, err);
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
    m->net.table.label = start->label_column ?: m->net.table.label;
    uint64_t hash;
    if (!model_folder_adopt_classes(&m->folder, start, err) ||
        !bind_network(m, start->isa, start->threads, &(rng){start->seed}, err))
        return false;
    swap_head_rows(m->folder.class_swaps, &m->net.output);
    if (!m->folder.checkpoint)
        shape_first_weights(&m->net);
    if (!refresh(m, err) || !fingerprint(m, &hash, err))
        return false;
    const trainable own = {
        .model = m,
        .feature_width = m->net.shape.dense,
        .pass_ids = TRAINING_BUDGET / m->net.shape.channels,
        .overhead_ids = overhead_ids(&m->net.shape),
        .fingerprint = hash,
        .embedding_width = m->net.table.names.count > 0 ? 0 : ALPHABET_SIZE,
        .numeric_columns = m->net.table.numeric,
        .alphabet = charcnn_alphabet,
        .tokenize = read_text,
        .locate = locate,
        .forward = forward,
        .backward = backward,
        .refresh = refresh,
        .describe = describe,
        .close = close_model,
    };
    *out = model_folder_trainable(&m->folder, own);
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
    .owns = is_charcnn_folder,
    .is_preset = is_charcnn_preset,
    .defaults = {.learning_rate = 1e-3, .epochs = 4, .batch_size = 128},
    .reads_tables = true,
    .open_classifier = open_classifier,
    .open_trainable = open_trainable,
};
