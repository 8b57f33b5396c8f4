#include "models/folder.h"

#include <xxhash.h>

#include "io/file.h"
#include "models/class_names.h"
#include "models/class_order.h"

void model_folder_close(model_folder *f)
{
    runtime_free(&f->runtime);
    parameters_free(&f->parameters);
    array_free(&f->linears);
    checkpoint_close(f->checkpoint);
    arena_free(&f->memory);
}

bool model_folder_read_config(model_folder *f, const json *config, size_t latest, error *err)
{
    size_t format;
    if (!json_size(config, "format", -1, 1, INT32_MAX, &format, err))
        return false;
    if (format > latest)
        return FAIL(err, ERROR_UNSUPPORTED, "a later Buckler wrote it, in format %zu", format);
    return json_size(config, "classes", -1, 2, MOST_CLASSES, &f->classes, err) &&
           (f->class_names = class_names_read(config, f->classes, &f->memory, err));
}

bool model_folder_write_config(const model_folder *f, const char *path, const char *model_type,
                               size_t format, str members, error *err)
{
    buffer text = {};
    const bool ok = buffer_format(&text, err, "{\n  \"model_type\": \"%s\",\n  \"format\": %zu",
                                  model_type, format) &&
                    buffer_append(&text, members, err) &&
                    buffer_format(&text, err, ",\n  \"classes\": %zu", f->classes) &&
                    class_names_write(&text, f->class_names, f->classes, err) &&
                    buffer_format(&text, err, "\n}\n") &&
                    file_write_in(path, "config.json", buffer_str(&text), err);
    array_free(&text);
    return ok;
}

bool model_folder_adopt_classes(model_folder *f, const training_start *start, error *err)
{
    if (start->classes > MOST_CLASSES)
        return FAIL(err, ERROR_INPUT, "found %zu classes, expected at most %d", start->classes,
                    MOST_CLASSES);
    if (f->checkpoint && f->classes == start->classes &&
        !(f->class_swaps =
              class_swaps_for(f->class_names, start->class_names, f->classes, &f->memory, err)))
        return false;
    f->classes = start->classes;
    f->class_names = start->class_names;
    return true;
}

binder model_folder_binder(model_folder *f, const char *part, rng *fresh, error *err)
{
    return (binder){.checkpoint = f->checkpoint,
                    .optional_prefix = "",
                    .part = part,
                    .memory = &f->memory,
                    .linears = &f->linears,
                    .learned = fresh ? &f->parameters : nullptr,
                    .fresh = fresh,
                    .err = err};
}

bool model_folder_fingerprint(const model_folder *f, const uint64_t *settings, size_t count,
                              uint64_t *hash, error *err)
{
    uint64_t weights = 0;
    const bool ok =
        !f->checkpoint || checkpoint_hash(f->checkpoint, f->runtime.threads, &weights, err);
    *hash = XXH3_64bits_withSeed(settings, count * sizeof *settings, weights);
    return ok;
}

classifier model_folder_classifier(const model_folder *f, classifier own)
{
    own.name = checkpoint_path(f->checkpoint);
    own.outputs = f->classes;
    own.output_names = f->class_names;
    own.offers |= OFFERS_LOGITS;
    return own;
}

trainable model_folder_trainable(model_folder *f, trainable own)
{
    own.runtime = &f->runtime;
    own.parameters = &f->parameters;
    own.outputs = f->classes;
    own.class_swaps = f->class_swaps;
    own.encode = encode_each;
    return own;
}

bool read_dropout(const json *config, const char *key, float *rate, error *err)
{
    *rate = (float)json_number(json_get(config, key), -1);
    return (*rate >= 0 && *rate < 0.99f) ||
           FAIL(err, ERROR_FORMAT, "\"%s\" is not a rate under 0.99", key);
}
