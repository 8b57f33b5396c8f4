/* A word-CNN or an LSTM as a victim, and in training. */
#include "base/numbers.h"
#include "models/kind.h"
#include "models/words/projection_cache.h"
#include "models/words/source.h"

enum {
    CACHE_BYTES = 192 << 20, /* 26,000 words of a word-CNN, or 78,000 of an LSTM */
    PASS_WORDS = 8192,
    PASS_TEXTS = 64, /* in a query; they share what they have in common */
};

typedef struct {
    word_model words;
    projection_cache cache; /* a victim's */
} model;

static void close_model(void *opaque)
{
    model *m = opaque;
    if (!m)
        return;
    projection_cache_free(&m->cache);
    word_model_close(&m->words);
    free(m);
}

static bool fingerprint(void *opaque, uint64_t *hash, error *err)
{
    return word_model_fingerprint(&((const model *)opaque)->words, hash, err);
}

static bool read_text(const void *opaque, str text, id_array *ids, bool *truncated, error *err)
{
    const word_model *m = &((const model *)opaque)->words;
    return word_list_read(&m->list, text, m->net.shape.length, ids, truncated, err);
}

/* ---- As a victim ---- */

static bool locate(const void *opaque, str text, located_tokens *tokens, error *err)
{
    const word_model *m = &((const model *)opaque)->words;
    return word_list_locate(&m->list, text, m->net.shape.length, tokens, err);
}

static bool classify_some(model *m, const str *inputs, size_t count, float *logits, error *err)
{
    example texts[PASS_TEXTS];
    for (size_t i = 0; i < count; i++)
        texts[i] = example_of(inputs[i]);
    pass p = pass_begin(&m->words.folder.runtime, PRECISION_FP32, 1);
    const word_batch batch = word_batch_of(&p, &m->words.net, texts, count, false);
    tensor_copy_out(&p, projection_cache_classify(&p, &m->cache, &batch), logits);
    watch_count_inputs(p.failed ? 0 : count);
    return pass_end(&p, err);
}

static bool classify(void *opaque, precision, const str *inputs, size_t count, float *logits,
                     error *err)
{
    model *m = opaque;
    const model_folder *f = &m->words.folder;
    const size_t size = min_size(PASS_TEXTS, PASS_WORDS / m->words.net.shape.length);
    bool ok = true;
    for (size_t first = 0; ok && first < count; first += size)
        ok = classify_some(m, inputs + first, min_size(size, count - first),
                           logits + first * f->classes, err);
    return ok;
}

static bool open_classifier(const char *folder, const char *isa, int threads, classifier *out,
                            error *err)
{
    model *m = calloc(1, sizeof *m);
    if (!(m || FAIL_MEMORY(err)) || !word_model_open(&m->words, folder, isa, threads, err) ||
        !projection_cache_init(&m->cache, &m->words.net, CACHE_BYTES, &m->words.folder.memory,
                               err)) {
        close_model(m);
        return false;
    }
    const classifier own = {
        .model = m,
        .slice_threads = m->words.folder.runtime.threads,
        .tokenize = read_text,
        .locate = locate,
        .classify = classify,
        .fingerprint = fingerprint,
        .close = close_model,
    };
    *out = model_folder_classifier(&m->words.folder, own);
    return true;
}

/* ---- In training ---- */

static outcome forward(pass *p, const void *opaque, const example *examples, size_t count,
                       const float *shift, rng *)
{
    return word_net_forward(p, &((const model *)opaque)->words.net, examples, count, shift);
}

static const float *backward(pass *p, const void *opaque, const outcome *o, tensor d_logits,
                             const float *d_features)
{
    return word_net_backward(p, &((const model *)opaque)->words.net, o, d_logits, d_features);
}

static bool refresh(void *opaque, error *)
{
    word_model *m = &((model *)opaque)->words;
    word_net_refresh(&m->net, m->folder.runtime.threads);
    return true;
}

static bool describe(const void *opaque, const char *folder, error *err)
{
    return word_model_describe(&((const model *)opaque)->words, folder, err);
}

static bool open_trainable(const char *source, const training_start *start, trainable *out,
                           error *err)
{
    model *m = calloc(1, sizeof *m);
    uint64_t hash;
    if (!(m || FAIL_MEMORY(err)) || !word_model_start(&m->words, source, start, err) ||
        !fingerprint(m, &hash, err)) {
        close_model(m);
        return false;
    }
    const word_shape *s = &m->words.net.shape;
    const trainable own = {
        .model = m,
        .feature_width = s->encoder->maps * s->units,
        .pass_ids = PASS_WORDS,
        .overhead_ids = s->reads_padding ? min_size(s->length, s->encoder->padding_needed) : 1,
        .fingerprint = hash,
        .embedding_width = s->width,
        .tokenize = read_text,
        .locate = locate,
        .forward = forward,
        .backward = backward,
        .refresh = refresh,
        .describe = describe,
        .close = close_model,
    };
    *out = model_folder_trainable(&m->words.folder, own);
    return true;
}

const model_kind word_kind = {
    .owns = is_word_model_folder,
    .is_preset = is_word_model_type,
    .defaults = {.learning_rate = 3e-3, .epochs = 3, .batch_size = 128},
    .reads_vectors = true,
    .open_classifier = open_classifier,
    .open_trainable = open_trainable,
};
