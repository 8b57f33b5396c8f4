/* A caller's function as a victim. */
#include <xxhash.h>

#include "api/handles.h"

typedef struct {
    buckler_callback callback; /* its names are in `memory` */
    arena memory;
} wrapped;

static bool call(const buckler_callback *c, const buckler_text *texts, size_t count, int *labels,
                 float *logits, error *err)
{
    if (!(c->logits ? c->logits(c->context, texts, count, logits)
                    : c->labels(c->context, texts, count, labels)))
        return FAIL(err, ERROR_CANCELLED, "%s: the callback failed", c->name);
    for (size_t i = 0; c->labels && i < count; i++) {
        if ((size_t)labels[i] >= c->classes)
            return FAIL(err, ERROR_FORMAT, "%s: the callback gave the label %d, expected 0 to %zu",
                        c->name, labels[i], c->classes - 1);
        for (size_t j = 0; j < c->classes; j++)
            logits[i * c->classes + j] = (size_t)labels[i] == j;
    }
    return true;
}

static bool classify(void *model, precision, const str *inputs, size_t count, float *logits,
                     error *err)
{
    arena memory = {};
    const buckler_text *texts = public_texts(inputs, count, &memory, err);
    int *labels = arena_zalloc(&memory, count, sizeof *labels, err);
    const bool ok =
        texts && labels && call(&((wrapped *)model)->callback, texts, count, labels, logits, err);
    watch_count_inputs(ok ? count : 0);
    arena_free(&memory);
    return ok;
}

static bool fingerprint(void *model, uint64_t *hash, error *)
{
    const buckler_callback *c = &((const wrapped *)model)->callback;
    *hash = XXH3_64bits_withSeed(c->name, strlen(c->name), c->classes);
    return true;
}

static void close_wrapped(void *model)
{
    arena_free(&((wrapped *)model)->memory);
    free(model);
}

static bool copy_names(wrapped *w, error *err)
{
    buckler_callback *c = &w->callback;
    const char **names = arena_alloc(&w->memory, c->classes, sizeof *names, err);
    for (size_t i = 0; names && i < c->classes; i++) {
        names[i] = c->class_names ? arena_copy(&w->memory, str_of(c->class_names[i]), err)
                                  : arena_format(&w->memory, err, "%zu", i);
        if (!names[i])
            return false;
    }
    c->class_names = names;
    return names && (c->name = arena_copy(&w->memory, str_of(c->name), err));
}

static bool wrap(const buckler_callback *callback, buckler_victim **out, error *err)
{
    if (!callback->name || callback->classes < 2 || !callback->logits == !callback->labels)
        return FAIL(
            err, ERROR_USAGE,
            "a callback needs a name, two classes or more, and one of `logits` and `labels`");
    wrapped *w = calloc(1, sizeof *w);
    if (!w)
        return FAIL_MEMORY(err);
    w->callback = *callback;
    if (!copy_names(w, err)) {
        close_wrapped(w);
        return false;
    }
    const classifier c = {
        .model = w,
        .name = w->callback.name,
        .outputs = callback->classes,
        .output_names = w->callback.class_names,
        .offers = callback->logits ? OFFERS_LOGITS : 0,
        .classify = classify,
        .fingerprint = fingerprint,
        .close = close_wrapped,
    };
    return victim_handle_open(&c, callback->name, nullptr, out, err);
}

buckler_status buckler_victim_wrap(const buckler_callback *callback, buckler_victim **out,
                                   buckler_error *err)
{
    *out = nullptr;
    error cause;
    return status_of(wrap(callback, out, &cause), &cause, err);
}
