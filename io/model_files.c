#include "io/model_files.h"

#include <limits.h>

#include "base/map.h"
#include "io/file.h"
#include "io/json.h"

const char *const WEIGHT_FILES[] = {
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
    nullptr,
};

const char *const VOCABULARY_FILES[] = {
    "tokenizer.json", "vocab.txt", "vocab.json", "spiece.model", "sentencepiece.bpe.model", nullptr,
};

bool folder_holds(const char *folder, const char *file)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, file) < PATH_MAX && is_file(path);
}

const char *first_held(const char *folder, const char *const *files)
{
    while (*files && !folder_holds(folder, *files))
        files++;
    return *files;
}

const char *vocabulary_companion(const char *vocabulary_file)
{
    return strcmp(vocabulary_file, "vocab.json") == 0 ? "merges.txt" : nullptr;
}

bool is_plain_name(str name)
{
    for (size_t i = 0; i < name.size; i++) {
        const char c = name.data[i];
        if (!((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
              c == '-' || c == '_' || (c == '.' && i > 0)))
            return false;
    }
    return name.size > 0 && name.size <= NAME_MAX;
}

static bool collect_shards(const json *weight_map, string_map *seen, name_array *shards, error *err)
{
    if (!json_is(weight_map, JSON_OBJECT) || weight_map->count == 0)
        return FAIL(err, ERROR_FORMAT, "no weight_map that lists the shards");
    JSON_EACH (entry, weight_map) {
        if (!json_is(entry, JSON_STRING) || !is_plain_name(entry->text))
            return FAIL(err, ERROR_FORMAT, "tensor %s: its shard is not a plain file name",
                        entry->key.data);
        if (map_get(seen, entry->text) != MAP_ABSENT)
            continue;
        if (seen->count == MAX_SHARDS)
            return FAIL(err, ERROR_UNSUPPORTED, "more than %d shards", MAX_SHARDS);
        if (!map_put(seen, entry->text, 0, err) || !array_push(shards, entry->text.data, err))
            return false;
    }
    return true;
}

bool list_shards(const char *folder, const char *weight_file, arena *memory, name_array *shards,
                 error *err)
{
    if (!str_ends_with(str_of(weight_file), ".index.json"))
        return array_push(shards, weight_file, err);
    const char *path = arena_format(memory, err, "%s/%s", folder, weight_file);
    const json *index = path ? json_load(memory, path, err) : nullptr;
    if (!index)
        return false;
    string_map seen = {};
    const bool ok = collect_shards(json_get(index, "weight_map"), &seen, shards, err);
    map_free(&seen);
    return ok || FAIL_AT(err, "%s", path);
}
