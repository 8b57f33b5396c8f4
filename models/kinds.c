#include "models/kinds.h"

#include "io/json.h"
#include "models/charcnn/model.h"
#include "models/roberta/classifier.h"
#include "models/roberta/fine_tune.h"

/* What is wrong with any other folder is for the encoder to say. */
static bool holds_charcnn(const char *folder)
{
    arena memory = {0};
    error ignored;
    const char *path = arena_format(&memory, &ignored, "%s/config.json", folder);
    const json *root = path ? json_load(&memory, path, &ignored) : NULL;
    const bool found = strcmp(json_string(json_get(root, "model_type"), ""), "charcnn") == 0;
    arena_free(&memory);
    return found;
}

bool names_charcnn(const char *name)
{
    return is_charcnn_preset(name) || holds_charcnn(name);
}

bool open_classifier(const char *name, const char *isa, int threads, classifier *out, error *err)
{
    if (holds_charcnn(name))
        return charcnn_open_classifier(name, isa, threads, out, err);
    encoder *e;
    const encoder_choices choices = {.head = HEAD_CLASSIFIER, .isa = isa, .threads = threads};
    return encoder_open(name, &choices, &e, err) && encoder_as_classifier(e, out, err);
}

bool open_trainable(const char *name, const training_start *start, trainable *out, error *err)
{
    return (names_charcnn(name) ? charcnn_open_trainable : fine_tune_open)(name, start, out, err);
}
