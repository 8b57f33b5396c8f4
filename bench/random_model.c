#include "bench/random_model.h"

#include <sys/stat.h>

#include "base/arena.h"
#include "base/numbers.h"
#include "io/file.h"
#include "models/roberta/family.h"

enum { POSITIONS = 514, LETTERS = 26, WORD_LETTERS = 4 };

static const char *const reserved[] = {"[UNK]", "[PAD]", "[CLS]", "[SEP]", "[MASK]", ","};
enum { WORDS = VOCABULARY - COUNT_OF(reserved) };

void random_values(rng *r, float mean, float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = mean + (float)(0.12 * (rng_uniform(r) - 0.5));
}

static bool append_word(size_t index, const char *after, buffer *text, error *err)
{
    char word[WORD_LETTERS];
    for (size_t i = 0; i < WORD_LETTERS; i++, index /= LETTERS)
        word[i] = (char)('a' + index % LETTERS);
    return buffer_format(text, err, "%.*s%s", WORD_LETTERS, word, after);
}

bool random_text(rng *r, size_t words, size_t tokens, buffer *text, error *err)
{
    const size_t commas = tokens - 2 - words;
    for (size_t i = 0; i < words; i++)
        if (!append_word(rng_below(r, WORDS), i < commas ? ", " : " ", text, err))
            return false;
    return true;
}

typedef struct {
    size_t count;
    float mean;
} random_tensor;

/* Failure sticks, so that listing a model's tensors needs no checks. */
typedef struct {
    const char *folder;
    arena memory;
    const char *stem; /* goes before each name */
    buffer header;
    ARRAY(random_tensor) tensors;
    size_t bytes;
    bool failed;
    error *err;
} writer;

/* `columns` is 0 for a vector. */
static void add_tensor(writer *w, const char *name, const char *suffix, size_t rows, size_t columns,
                       float mean)
{
    const random_tensor t = {rows * max_size(columns, 1), mean};
    const size_t start = w->bytes;
    w->bytes += t.count * sizeof(float);
    w->failed =
        w->failed || !w->stem ||
        !buffer_format(&w->header, w->err,
                       "%c\"%s%s.%s\":{\"dtype\":\"F32\",\"shape\":", start == 0 ? '{' : ',',
                       w->stem, name, suffix) ||
        !buffer_format(&w->header, w->err, columns ? "[%zu,%zu]" : "[%zu]", rows, columns) ||
        !buffer_format(&w->header, w->err, ",\"data_offsets\":[%zu,%zu]}", start, w->bytes) ||
        !array_push(&w->tensors, t, w->err);
}

static void add_linear(writer *w, const char *name, size_t outputs, size_t inputs)
{
    add_tensor(w, name, "weight", outputs, inputs, 0);
    add_tensor(w, name, "bias", outputs, 0, 0);
}

static void add_norm(writer *w, const char *name)
{
    add_tensor(w, name, "weight", WIDTH, 0, 1);
    add_tensor(w, name, "bias", WIDTH, 0, 0);
}

static void add_body(writer *w, const model_family *family)
{
    w->stem = family->prefix;
    add_tensor(w, "embeddings.word_embeddings", "weight", VOCABULARY, WIDTH, 0);
    add_tensor(w, "embeddings.position_embeddings", "weight", POSITIONS, WIDTH, 0);
    add_tensor(w, "embeddings.token_type_embeddings", "weight", 2, WIDTH, 0);
    add_norm(w, "embeddings.LayerNorm");

    const layer_names *names = family->layer;
    for (size_t i = 0; i < LAYERS; i++) {
        w->stem = arena_format(&w->memory, w->err, "%s%s%zu.", family->prefix, names->stem, i);
        add_linear(w, names->query, WIDTH, WIDTH);
        add_linear(w, names->key, WIDTH, WIDTH);
        add_linear(w, names->value, WIDTH, WIDTH);
        add_linear(w, names->mix, WIDTH, WIDTH);
        add_norm(w, names->attention_norm);
        add_linear(w, names->up, INNER_WIDTH, WIDTH);
        add_linear(w, names->down, WIDTH, INNER_WIDTH);
        add_norm(w, names->output_norm);
    }
    w->stem = "";
}

static const char *path_of(writer *w, const char *file)
{
    return arena_format(&w->memory, w->err, "%s/%s", w->folder, file);
}

static bool write_weights(writer *w)
{
    /* Spaces put the tensors on a multiple of 8 bytes, as in real files. */
    const int padding = (int)(round_up(w->header.count + 1, 8) - w->header.count);
    const char *path = path_of(w, "model.safetensors");
    draft_file file;
    if (!path || !buffer_format(&w->header, w->err, "%-*c", padding, '}') ||
        !draft_open(&file, path, w->err))
        return false;

    const uint64_t header_size = w->header.count;
    fwrite(&header_size, sizeof header_size, 1, file.stream);
    fwrite(w->header.items, 1, header_size, file.stream);
    rng r = {w->bytes};
    for (size_t i = 0; i < w->tensors.count; i++) {
        float values[4096];
        for (size_t left = w->tensors.items[i].count, count; left > 0; left -= count) {
            count = min_size(left, COUNT_OF(values));
            random_values(&r, w->tensors.items[i].mean, values, count);
            fwrite(values, sizeof *values, count, file.stream);
        }
    }
    return draft_commit(&file, w->err);
}

static bool write_vocabulary(writer *w)
{
    buffer lines = {0};
    const char *path = path_of(w, "vocab.txt");
    bool ok = path;
    for (size_t i = 0; ok && i < COUNT_OF(reserved); i++)
        ok = buffer_format(&lines, w->err, "%s\n", reserved[i]);
    for (size_t i = 0; ok && i < WORDS; i++)
        ok = append_word(i, "\n", &lines, w->err);
    ok = ok && file_write(path, buffer_str(&lines), w->err);
    array_free(&lines);
    return ok;
}

static bool write_config(writer *w, const char *model_type)
{
    const char *path = path_of(w, "config.json");
    const char *config =
        arena_format(&w->memory, w->err,
                     "{\"model_type\": \"%s\", \"tokenizer_class\": \"BertTokenizer\", "
                     "\"hidden_size\": %d, \"intermediate_size\": %d, \"num_hidden_layers\": %d, "
                     "\"num_attention_heads\": %d, \"max_position_embeddings\": %d}\n",
                     model_type, WIDTH, INNER_WIDTH, LAYERS, HEADS, POSITIONS);
    return path && config && file_write(path, str_of(config), w->err);
}

static bool write_model(const char *folder, const char *model_type,
                        void (*add_head)(writer *, const model_family *), error *err)
{
    if (mkdir(folder, 0777) != 0)
        return FAIL_ERRNO(err, folder);
    writer w = {folder, .err = err};
    add_body(&w, family_of(model_type));
    add_head(&w, family_of(model_type));
    const bool ok =
        !w.failed && write_config(&w, model_type) && write_vocabulary(&w) && write_weights(&w);
    array_free(&w.header);
    array_free(&w.tensors);
    arena_free(&w.memory);
    return ok;
}

static void add_classifier(writer *w, const model_family *family)
{
    add_linear(w, family->classifier.dense, WIDTH, WIDTH);
    add_linear(w, family->classifier.output, 2, WIDTH);
}

static void add_masked_lm(writer *w, const model_family *family)
{
    add_linear(w, family->mlm.dense, WIDTH, WIDTH);
    add_norm(w, family->mlm.norm);
    add_tensor(w, family->mlm.bias_owner, "bias", VOCABULARY, 0, 0);
}

bool write_random_classifier(const char *folder, error *err)
{
    return write_model(folder, "bert", add_classifier, err);
}

bool write_random_masked_lm(const char *folder, error *err)
{
    return write_model(folder, "roberta", add_masked_lm, err);
}
