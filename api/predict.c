#include "api/handles.h"

static bool predict(buckler_victim *handle, text_list texts, buckler_prediction *predictions,
                    float *logits, float *probabilities, arena *memory, error *err)
{
    victim *v = handle->victim;
    const size_t outputs = handle->info.outputs, count = texts.count;
    if ((logits || probabilities) && !victim_require_logits(v, "this prediction", err))
        return false;
    edit *edits = arena_alloc(memory, count, sizeof *edits, err);
    bool *truncated = arena_alloc(memory, count, sizeof *truncated, err);
    if (!logits)
        logits = arena_alloc(memory, count, outputs * sizeof *logits, err);
    if (!edits || !truncated || !logits)
        return false;

    for (size_t i = 0; i < count; i++)
        edits[i] = unedited_at(texts, i);
    if (!victim_query(v, precision_asked(handle->asked), edits, count, logits, truncated, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        predictions[i] = (buckler_prediction){victim_label(v, logits + i * outputs), truncated[i]};
        if (probabilities)
            victim_probabilities(v, logits + i * outputs, probabilities + i * outputs);
    }
    return true;
}

buckler_status buckler_predict_watched(buckler_victim *handle, const buckler_text *texts,
                                       buckler_partners partners, size_t count,
                                       const buckler_progress *progress,
                                       buckler_prediction *predictions, float *logits,
                                       float *probabilities, buckler_error *err)
{
    error cause;
    arena memory = {};
    text_list checked;
    watch w = watch_for_inputs(progress, "predicting", count);
    const bool ok = watch_begin(&w, &cause) &&
                    check_pairs(texts, partners, count, &memory, &checked, &cause) &&
                    predict(handle, checked, predictions, logits, probabilities, &memory, &cause);
    arena_free(&memory);
    return status_of(watch_end(&w, ok, &cause), &cause, err);
}

buckler_status buckler_predict_pairs(buckler_victim *handle, const buckler_text *texts,
                                     buckler_partners partners, size_t count,
                                     buckler_prediction *predictions, float *logits,
                                     float *probabilities, buckler_error *err)
{
    return buckler_predict_watched(handle, texts, partners, count, nullptr, predictions, logits,
                                   probabilities, err);
}

buckler_status buckler_predict(buckler_victim *handle, const buckler_text *texts, size_t count,
                               buckler_prediction *predictions, float *logits, float *probabilities,
                               buckler_error *err)
{
    return buckler_predict_pairs(handle, texts, (buckler_partners){}, count, predictions, logits,
                                 probabilities, err);
}
