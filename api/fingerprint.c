#include "api/handles.h"

uint64_t buckler_tokenizer_fingerprint(const buckler_tokenizer *handle)
{
    return tokenizer_describe((const tokenizer *)handle)->hash;
}

buckler_status buckler_victim_fingerprint(const buckler_victim *handle, uint64_t *out,
                                          buckler_error *err)
{
    error cause;
    return status_of(victim_fingerprint(handle->victim, out, &cause), &cause, err);
}

buckler_status buckler_mlm_fingerprint(const buckler_mlm *mlm, uint64_t *out, buckler_error *err)
{
    error cause;
    return status_of(encoder_fingerprint(mlm->encoder, out, &cause), &cause, err);
}

buckler_status buckler_embedder_fingerprint(const buckler_embedder *embedder, uint64_t *out,
                                            buckler_error *err)
{
    error cause;
    return status_of(victim_fingerprint(embedder->vectors, out, &cause), &cause, err);
}
