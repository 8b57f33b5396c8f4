#include "lexicon/perceptron.h"

#include <math.h>

#include "base/numbers.h"
#include "io/file.h"
#include "io/json.h"
#include "io/text_stream.h"
#include "lexicon/reading.h"

static bool keep(perceptron *p, string_map *map, str key, size_t value, error *err)
{
    key.data = arena_copy(&p->memory, key, err);
    return key.data && map_put(map, key, (int32_t)value, err);
}

static int compare_tags(const void *a, const void *b)
{
    return strcmp(((const str *)a)->data, ((const str *)b)->data);
}

static bool read_classes(perceptron *p, const json *root, error *err)
{
    JSON_EACH (tag, root) {
        if (tag->type != JSON_STRING || tag->text.size > TAG_MAX_BYTES || p->tag_count == MOST_TAGS)
            return FAIL(err, ERROR_FORMAT, "expected a list of up to %d short tags", MOST_TAGS);
        str *kept = &p->tags[p->tag_count++];
        *kept = (str){arena_copy(&p->memory, tag->text, err), tag->text.size};
        if (!kept->data)
            return false;
    }
    qsort(p->tags, p->tag_count, sizeof *p->tags, compare_tags);
    for (size_t i = 0; i < p->tag_count; i++)
        if (!map_put(&p->tag_ids, p->tags[i], (int32_t)i, err))
            return false;
    return true;
}

static bool read_tagdict(perceptron *p, const json *root, error *err)
{
    JSON_EACH (word, root) {
        const int32_t tag = map_get(&p->tag_ids, word->text);
        if (tag == MAP_ABSENT)
            return FAIL(err, ERROR_FORMAT, "\"%.40s\" has no tag of the model's", word->key.data);
        if (!keep(p, &p->settled, word->key, (size_t)tag, err))
            return false;
    }
    return true;
}

static bool read_weights(perceptron *p, const json *root, error *err)
{
    if (!map_reserve(&p->features, root->count, err))
        return false;
    JSON_EACH (feature, root) {
        if (!keep(p, &p->features, feature->key, p->votes.count, err))
            return false;
        JSON_EACH (weight, feature) {
            const vote v = {json_number(weight, NAN), map_get(&p->tag_ids, weight->key)};
            if (v.tag == MAP_ABSENT || !isfinite(v.weight))
                return FAIL(err, ERROR_FORMAT, "\"%.40s\" should give numbers to the model's tags",
                            feature->key.data);
            if (!array_push(&p->votes, v, err))
                return false;
        }
        if (!array_push(&p->votes, (vote){.tag = MAP_ABSENT}, err))
            return false;
    }
    return true;
}

/* nullptr on failure. */
static const json *parse_gzipped(arena *memory, const char *path, uint64_t *hash, error *err)
{
    text_stream stream;
    buffer text = {};
    bool ok = text_stream_open(&stream, path, err);
    while (ok && !stream.ended && text.count <= JSON_MAX_BYTES)
        ok = text_stream_read(&stream, &text, err);
    *hash = hash_onto(*hash, buffer_str(&text));
    const json *root = ok ? json_parse(memory, buffer_str(&text), err) : nullptr;
    array_free(&text);
    text_stream_close(&stream);
    return root;
}

typedef struct {
    const char *name;
    json_type type;
    bool (*read)(perceptron *p, const json *root, error *err);
} model_file;

static bool load_file(perceptron *p, model_file file, arena *scratch, error *err)
{
    const char *path = lexicon_path(scratch, file.name, err);
    if (!path)
        return false;
    if (!is_file(path))
        return FAIL(
            err, ERROR_IO,
            "%s: the part-of-speech model is missing; run `buckler download pos-perceptron`", path);
    const json *root = parse_gzipped(scratch, path, &p->hash, err);
    if (root && (root->type != file.type || root->count == 0))
        return FAIL(err, ERROR_FORMAT, "%s: not a part of NLTK's perceptron tagger", path);
    return (root && file.read(p, root, err)) || FAIL_AT(err, "%s", path);
}

bool perceptron_load(perceptron *p, error *err)
{
    static const model_file files[] = {
        {"pos-perceptron-classes.json.gz", JSON_ARRAY, read_classes},
        {"pos-perceptron-tagdict.json.gz", JSON_OBJECT, read_tagdict},
        {"pos-perceptron-weights.json.gz", JSON_OBJECT, read_weights},
    };
    arena scratch = {};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(files); i++)
        ok = load_file(p, files[i], &scratch, err);
    arena_free(&scratch);
    return ok;
}

void perceptron_free(perceptron *p)
{
    map_free(&p->tag_ids);
    map_free(&p->settled);
    map_free(&p->features);
    array_free(&p->votes);
    arena_free(&p->memory);
}
