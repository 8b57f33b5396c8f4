#include "api/handles.h"
#include "models/roberta/sentence.h"

buckler_status buckler_embedder_open(const char *name, const buckler_options *options,
                                     buckler_embedder **out, buckler_error *err)
{
    error cause;
    *out = (buckler_embedder *)named_encoder_open(name, options, HEAD_SENTENCE, &cause);
    return status_of(*out, &cause, err);
}

void buckler_embedder_close(buckler_embedder *embedder)
{
    named_encoder_close((named_encoder *)embedder);
}

size_t buckler_embedder_width(const buckler_embedder *embedder)
{
    return embedder->model.encoder->config.width;
}

buckler_status buckler_embed(buckler_embedder *embedder, const buckler_text *texts, size_t count,
                             float *vectors, buckler_error *err)
{
    error cause;
    arena memory = {0};
    const named_encoder *model = &embedder->model;
    const str *checked = checked_texts(texts, count, &memory, &cause);
    const bool ok = checked && sentence_vectors(model->encoder, precision_asked(model->asked),
                                                checked, count, vectors, &cause);
    arena_free(&memory);
    return status_of(ok, &cause, err);
}
