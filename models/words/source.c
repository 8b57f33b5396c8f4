#include "models/words/source.h"

#include <dirent.h>

#include "base/numbers.h"
#include "io/file.h"
#include "io/json_write.h"
#include "io/model_files.h"
#include "models/class_names.h"
#include "models/class_order.h"
#include "models/words/vectors.h"

enum { FORMAT = 1, MOST_LENGTH = 4096, MOST_UNITS = 4096 };

/* A new vocabulary. The optimizer visits every word's embedding at every step. */
enum { MOST_WORDS = 20000, LEAST_COUNT = 2 };

static const char OWN_WORDS[] = "words.txt", TEXTATTACK_WORDS[] = "glove.wordlist.npy";

/* TextAttack's sizes. Its LSTM reads the padding, and has no dropout. */
static const word_shape presets[] = {
    {&word_cnn, .length = 128, .width = 200, .units = 150, .reads_padding = true, .dropout = 0.3f,
     .word_dropout = 0.1f},
    {&word_lstm, .length = 128, .width = 200, .units = 75, .dropout = 0.3f, .word_dropout = 0.1f},
};

static const word_shape *preset_named(const char *model_type)
{
    for (size_t i = 0; i < COUNT_OF(presets); i++)
        if (strcmp(model_type, presets[i].encoder->model_type) == 0)
            return &presets[i];
    return nullptr;
}

/* ---- Our own folders ---- */

static bool read_flag(const json *config, const char *key, bool *out, error *err)
{
    *out = json_bool(json_get(config, key), false);
    return json_is(json_get(config, key), JSON_BOOL) ||
           FAIL(err, ERROR_FORMAT, "\"%s\" is not true or false", key);
}

static bool read_own_config(word_model *m, const json *config, error *err)
{
    word_shape *s = &m->net.shape;
    return model_folder_read_config(&m->folder, config, FORMAT, err) &&
           json_size(config, "length", -1, WINDOW_MAX_TAPS, MOST_LENGTH, &s->length, err) &&
           json_size(config, "width", -1, 1, VECTOR_MAX_WIDTH, &s->width, err) &&
           json_size(config, "units", -1, 1, MOST_UNITS, &s->units, err) &&
           (s->encoder == &word_cnn ||
            read_flag(config, "reads_padding", &s->reads_padding, err)) &&
           read_flag(config, "splits_punctuation", &m->list.splits_punctuation, err) &&
           read_dropout(config, "dropout", &s->dropout, err) &&
           read_dropout(config, "word_dropout", &s->word_dropout, err);
}

bool word_model_describe(const word_model *m, const char *path, error *err)
{
    const word_shape *s = &m->net.shape;
    buffer words = {}, members = {};
    const bool ok =
        word_list_write(&m->list, &words, err) &&
        file_write_in(path, OWN_WORDS, buffer_str(&words), err) &&
        buffer_format(&members, err,
                      ",\n  \"length\": %zu,\n  \"width\": %zu,\n  \"units\": %zu,\n"
                      "  \"reads_padding\": %s,\n  \"splits_punctuation\": %s,\n  \"dropout\": ",
                      s->length, s->width, s->units, s->reads_padding ? "true" : "false",
                      m->list.splits_punctuation ? "true" : "false") &&
        json_write_float(&members, s->dropout, err) &&
        buffer_format(&members, err, ",\n  \"word_dropout\": ") &&
        json_write_float(&members, s->word_dropout, err) &&
        model_folder_write_config(&m->folder, path, s->encoder->model_type, FORMAT,
                                  buffer_str(&members), err);
    array_free(&words);
    array_free(&members);
    return ok;
}

/* ---- TextAttack's folders ---- */

static bool is_textattack_folder(const char *path, const json *config)
{
    const str architecture = str_of(json_string(json_get(config, "architectures"), ""));
    return !json_get(config, "model_type") &&
           (str_ends_with(architecture, "ForClassification") ||
            folder_holds(path, TEXTATTACK_WORDS) || folder_holds(path, "model.bin"));
}

static int is_textattack_weights(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && str_ends_with(str_of(entry->d_name), "model.bin");
}

static bool open_textattack_weights(const char *path, checkpoint **out, error *err)
{
    struct dirent **found;
    const int count = scandir(path, &found, is_textattack_weights, alphasort);
    if (count < 0)
        return FAIL_ERRNO(err, path);
    const bool ok =
        count == 1
            ? checkpoint_open_file(path, found[0]->d_name, out, err)
            : FAIL(err, ERROR_IO, "%s: found %d files named *model.bin, expected one", path, count);
    for (int i = 0; i < count; i++)
        free(found[i]);
    free(found);
    return ok;
}

static size_t dimension_of(const checkpoint *c, const char *name, size_t axis, size_t fallback)
{
    const stored_tensor *t = checkpoint_find(c, name);
    return t && t->rank > axis && t->shape[axis] > 0 ? t->shape[axis] : fallback;
}

/* config.json is optional, so the tensors say what they can. Binding then checks them all. */
static bool read_textattack_config(word_model *m, const json *config, error *err)
{
    model_folder *f = &m->folder;
    word_shape *s = &m->net.shape;
    const bool recurrent = checkpoint_find(f->checkpoint, "encoder.weight_hh_l0");
    *s = *preset_named((recurrent ? &word_lstm : &word_cnn)->model_type);
    s->reads_padding = true;
    s->width = dimension_of(f->checkpoint, "emb_layer.embedding.weight", 1, s->width);
    s->units =
        dimension_of(f->checkpoint, recurrent ? "encoder.weight_hh_l0" : "encoder.convs1.0.weight",
                     recurrent, s->units);
    s->width = min_size(s->width, VECTOR_MAX_WIDTH);
    s->units = min_size(s->units, MOST_UNITS);
    f->classes = dimension_of(f->checkpoint, "out.weight", 0, 2);
    if (checkpoint_find(f->checkpoint, "encoder.weight_hh_l1"))
        return FAIL(err, ERROR_UNSUPPORTED, "the LSTM has several layers, expected one");
    if (f->classes < 2 || f->classes > MOST_CLASSES)
        return FAIL(err, ERROR_UNSUPPORTED, "out.weight has %zu rows, expected 2 to %d classes",
                    f->classes, MOST_CLASSES);
    return json_size(config, "max_seq_length", (int64_t)s->length, WINDOW_MAX_TAPS, MOST_LENGTH,
                     &s->length, err) &&
           (f->class_names = class_names_read(config, f->classes, &f->memory, err));
}

/* ---- Opening ---- */

bool is_word_model_type(const char *name)
{
    return preset_named(name);
}

bool is_word_model_folder(const char *path, const json *config)
{
    return is_word_model_type(json_string(json_get(config, "model_type"), "")) ||
           is_textattack_folder(path, config);
}

static bool read_folder(word_model *m, const char *path, error *err)
{
    model_folder *f = &m->folder;
    const char *config_path = arena_format(&f->memory, err, "%s/config.json", path);
    const json *config = nullptr;
    if (!config_path ||
        (is_file(config_path) && !(config = json_load(&f->memory, config_path, err))))
        return false;
    const word_shape *own = preset_named(json_string(json_get(config, "model_type"), ""));
    const char *words =
        arena_format(&f->memory, err, "%s/%s", path, own ? OWN_WORDS : TEXTATTACK_WORDS);
    if (!words)
        return false;
    if (own) {
        m->net.shape = *own;
        return (read_own_config(m, config, err) || FAIL_AT(err, "%s", config_path)) &&
               checkpoint_open(path, &f->checkpoint, err) &&
               word_list_load_lines(&m->list, words, err);
    }
    if (!is_file(words))
        return FAIL(err, ERROR_IO,
                    "%s: no %s: copy it there from TextAttack's word_embeddings/glove200", path,
                    TEXTATTACK_WORDS);
    return open_textattack_weights(path, &f->checkpoint, err) &&
           (read_textattack_config(m, config, err) || FAIL_AT(err, "%s", path)) &&
           word_list_load_npy(&m->list, words, err);
}

static bool bind_net(word_model *m, rng *fresh, error *err)
{
    model_folder *f = &m->folder;
    m->net.unknown = m->list.unknown;
    m->net.padding = m->list.padding;
    return word_net_bind(&m->net, m->list.words.tokens.count, f->classes, f->runtime.kernels,
                         model_folder_binder(f, m->net.shape.encoder->title, fresh, err));
}

bool word_model_open(word_model *m, const char *path, const char *isa, int threads, error *err)
{
    model_folder *f = &m->folder;
    if (!runtime_init(&f->runtime, isa, threads, err) || !read_folder(m, path, err) ||
        !bind_net(m, nullptr, err))
        return false;
    word_net_refresh(&m->net, f->runtime.threads);
    return linear_prepare(&f->linears, &f->runtime, PRECISION_FP32, &f->memory, err);
}

static bool start_afresh(word_model *m, const word_shape *shape, const training_start *start,
                         word_vectors *vectors, error *err)
{
    m->net.shape = *shape;
    m->list.splits_punctuation = true;
    if (!word_list_collect(&m->list, start->training.texts, start->training.count, LEAST_COUNT,
                           MOST_WORDS, err))
        return false;
    if (!start->vectors)
        return true;
    if (!word_vectors_load(vectors, start->vectors, &m->list, MOST_WORDS, &m->folder.memory, err))
        return false;
    m->net.shape.width = vectors->width;
    m->vectors_hash = vectors->hash;
    return true;
}

bool word_model_start(word_model *m, const char *source, const training_start *start, error *err)
{
    model_folder *f = &m->folder;
    const word_shape *preset = preset_named(source);
    if (start->vectors && !preset)
        return FAIL(err, ERROR_USAGE, "%s has its embeddings: word vectors are for a new model",
                    source);
    word_vectors vectors = {};
    if (!runtime_init(&f->runtime, start->isa, start->threads, err) ||
        !(preset ? start_afresh(m, preset, start, &vectors, err) : read_folder(m, source, err)))
        return false;
    if (!model_folder_adopt_classes(f, start, err) || !bind_net(m, &(rng){start->seed}, err))
        return false;
    swap_head_rows(f->class_swaps, &m->net.head);
    word_vectors_apply(&vectors, (float *)m->net.table.table->data);
    word_net_refresh(&m->net, f->runtime.threads);
    return true;
}

void word_model_close(word_model *m)
{
    word_list_free(&m->list);
    model_folder_close(&m->folder);
}

bool word_model_fingerprint(const word_model *m, uint64_t *hash, error *err)
{
    const word_shape *s = &m->net.shape;
    const uint64_t settings[] = {
        s->encoder->bands,       s->length, s->width, s->units, s->reads_padding, m->vectors_hash,
        word_list_hash(&m->list)};
    return model_folder_fingerprint(&m->folder, settings, COUNT_OF(settings), hash, err);
}
