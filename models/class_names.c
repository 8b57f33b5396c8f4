#include "models/class_names.h"

#include "io/json_write.h"

const char *const *class_names_read(const json *config, size_t count, arena *memory, error *err)
{
    const char **names = arena_zalloc(memory, count, sizeof *names, err);
    if (!names)
        return nullptr;
    const json *id2label = json_get(config, "id2label");
    JSON_EACH (entry, json_is(id2label, JSON_OBJECT) ? id2label : nullptr) {
        char *end;
        const size_t index = strtoul(entry->key.data, &end, 10);
        if (end > entry->key.data && index < count)
            names[index] = entry->text.data;
    }
    for (size_t i = 0; i < count; i++)
        if (!names[i] && !(names[i] = arena_format(memory, err, "LABEL_%zu", i)))
            return nullptr;
    return names;
}

bool class_names_write(buffer *config, const char *const *names, size_t count, error *err)
{
    bool ok = buffer_format(config, err, ",\n  \"id2label\": {");
    for (size_t i = 0; ok && i < count; i++)
        ok = buffer_format(config, err, "%s\"%zu\": ", i > 0 ? ", " : "", i) &&
             json_write_string(config, str_of(names[i]), err);
    ok = ok && buffer_format(config, err, "},\n  \"label2id\": {");
    for (size_t i = 0; ok && i < count; i++)
        ok = json_write_string(config, str_of(names[i]), err) &&
             buffer_format(config, err, ": %zu%s", i, i + 1 < count ? ", " : "}");
    return ok;
}
