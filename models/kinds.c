#include "models/kinds.h"

#include "base/numbers.h"
#include "models/roberta/classifier.h"
#include "models/roberta/fine_tune.h"

static bool open_encoder(const char *name, const char *isa, int threads, classifier *out,
                         error *err)
{
    encoder *e;
    const encoder_choices choices = {.head = HEAD_CLASSIFIER, .isa = isa, .threads = threads};
    return encoder_open(name, &choices, &e, err) && encoder_as_classifier(e, out, err);
}

static const model_kind encoder_kind = {
    .defaults = {.learning_rate = 2e-5, .epochs = 1, .batch_size = 32},
    .open_classifier = open_encoder,
    .open_trainable = fine_tune_open,
};

#define ADDRESS_OF(kind) &(kind),
static const model_kind *const kinds[] = {MODEL_KINDS(ADDRESS_OF)};

/* nullptr if memory ran out. What is wrong with any other folder is for the encoder to say. */
static const model_kind *kind_in(const char *folder, error *err)
{
    arena memory = {};
    error cause;
    const char *path = arena_format(&memory, &cause, "%s/config.json", folder);
    const json *root = path ? json_load(&memory, path, &cause) : nullptr;
    const model_kind *found = &encoder_kind;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i]->owns(folder, root))
            found = kinds[i];
    arena_free(&memory);
    return root || cause.kind != ERROR_MEMORY || FAIL_MEMORY(err) ? found : nullptr;
}

static const model_kind *preset_kind(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i]->is_preset(name))
            return kinds[i];
    return nullptr;
}

static const model_kind *kind_named(const char *name, error *err)
{
    return preset_kind(name) ?: kind_in(name, err);
}

bool is_untrained(const char *name)
{
    return preset_kind(name);
}

const training_defaults *defaults_for(const char *name, error *err)
{
    const model_kind *kind = kind_named(name, err);
    return kind ? &kind->defaults : nullptr;
}

bool open_classifier(const char *name, const char *isa, int threads, classifier *out, error *err)
{
    const model_kind *kind = kind_in(name, err);
    return kind && kind->open_classifier(name, isa, threads, out, err);
}

bool open_trainable(const char *name, const training_start *start, trainable *out, error *err)
{
    const model_kind *kind = kind_named(name, err);
    if (!kind)
        return false;
    if (!start->class_names && kind != &encoder_kind)
        return FAIL(err, ERROR_USAGE, "%s is a classifier, and cannot be trained as a masked LM",
                    name);
    if (start->columns.count > 0 && !kind->reads_tables)
        return FAIL(err, ERROR_USAGE, "%s reads text, not a table of features", name);
    if (start->vectors && !kind->reads_vectors)
        return FAIL(err, ERROR_USAGE, "%s has no use for word vectors", name);
    return kind->open_trainable(name, start, out, err);
}
