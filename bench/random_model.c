#include "bench/random_model.h"

#include "base/numbers.h"
#include "io/file.h"
#include "models/roberta/family.h"
#include "nn/parameter.h"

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

/* Failure sticks, so that listing a model's tensors needs no checks. */
typedef struct {
    const char *folder;
    parameter_set tensors;
    rng random;
    const char *stem; /* goes before each name */
    bool failed;
    error *err;
} writer;

/* `columns` is 0 for a vector. */
static void add_tensor(writer *w, const char *name, const char *suffix, size_t rows, size_t columns,
                       float mean)
{
    const char *full = w->failed || !w->stem ? nullptr
                                             : arena_format(&w->tensors.memory, w->err, "%s%s.%s",
                                                            w->stem, name, suffix);
    const parameter *q = full ? parameter_add(&w->tensors, full, rows, columns, w->err) : nullptr;
    if (q)
        random_values(&w->random, mean, q->values, q->size);
    w->failed = !q;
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
        w->stem =
            arena_format(&w->tensors.memory, w->err, "%s%s%zu.", family->prefix, names->stem, i);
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

static bool write_weights(writer *w)
{
    const char *path = arena_format(&w->tensors.memory, w->err, "%s/model.safetensors", w->folder);
    return path && parameters_save(&w->tensors, w->tensors.all.count, path, w->err);
}

static bool write_vocabulary(writer *w)
{
    buffer lines = {};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(reserved); i++)
        ok = buffer_format(&lines, w->err, "%s\n", reserved[i]);
    for (size_t i = 0; ok && i < WORDS; i++)
        ok = append_word(i, "\n", &lines, w->err);
    ok = ok && file_write_in(w->folder, "vocab.txt", buffer_str(&lines), w->err);
    array_free(&lines);
    return ok;
}

static bool write_config(writer *w, const char *model_type)
{
    const char *config =
        arena_format(&w->tensors.memory, w->err,
                     "{\"model_type\": \"%s\", \"tokenizer_class\": \"BertTokenizer\", "
                     "\"hidden_size\": %d, \"intermediate_size\": %d, \"num_hidden_layers\": %d, "
                     "\"num_attention_heads\": %d, \"max_position_embeddings\": %d}\n",
                     model_type, WIDTH, INNER_WIDTH, LAYERS, HEADS, POSITIONS);
    return config && file_write_in(w->folder, "config.json", str_of(config), w->err);
}

static bool write_model(const char *folder, const char *model_type,
                        void (*add_head)(writer *, const model_family *), error *err)
{
    const char *class_name;
    const model_family *family = family_of(model_type, &class_name);
    writer w = {folder, .random = {(uint64_t)*model_type}, .err = err};
    add_body(&w, family);
    add_head(&w, family);
    const bool ok = !w.failed && make_folders(folder, err) && write_config(&w, model_type) &&
                    write_vocabulary(&w) && write_weights(&w);
    parameters_free(&w.tensors);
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
