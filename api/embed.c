#include "api/handles.h"
#include "models/roberta/sentence.h"

buckler_status buckler_embedder_open(const char *name, const buckler_options *options,
                                     buckler_embedder **out, buckler_error *err)
{
    error cause;
    const encoder_choices choices = choices_for(HEAD_SENTENCE, options);
    encoder *e;
    buckler_embedder *embedder = calloc(1, sizeof *embedder);
    const bool ok = (embedder || FAIL_MEMORY(&cause)) && encoder_open(name, &choices, &e, &cause) &&
                    sentence_victim_open(e, &embedder->vectors, &cause);
    if (ok)
        embedder->asked = options_or_defaults(options).precision;
    else
        free(embedder);
    *out = ok ? embedder : nullptr;
    return status_of(ok, &cause, err);
}

void buckler_embedder_close(buckler_embedder *embedder)
{
    if (embedder)
        victim_close(embedder->vectors);
    free(embedder);
}

size_t buckler_embedder_width(const buckler_embedder *embedder)
{
    return victim_classifier(embedder->vectors)->outputs;
}

buckler_status buckler_embed_watched(buckler_embedder *embedder, const buckler_text *texts,
                                     size_t count, const buckler_progress *progress, float *vectors,
                                     buckler_error *err)
{
    error cause;
    arena memory = {};
    watch w = watch_for_inputs(progress, "embedding", count);
    const str *checked =
        watch_begin(&w, &cause) ? checked_texts(texts, count, &memory, &cause) : nullptr;
    edit *edits = checked ? arena_alloc(&memory, count, sizeof *edits, &cause) : nullptr;
    for (size_t i = 0; edits && i < count; i++)
        edits[i] = unedited(checked[i]);
    const bool ok = edits && victim_query(embedder->vectors, precision_asked(embedder->asked),
                                          edits, count, vectors, nullptr, &cause);
    arena_free(&memory);
    return status_of(watch_end(&w, ok, &cause), &cause, err);
}

buckler_status buckler_embed(buckler_embedder *embedder, const buckler_text *texts, size_t count,
                             float *vectors, buckler_error *err)
{
    return buckler_embed_watched(embedder, texts, count, nullptr, vectors, err);
}
