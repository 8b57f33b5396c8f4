#include "api/handles.h"
#include "models/kinds.h"

bool victim_handle_open(const classifier *c, const char *name, const buckler_options *options,
                        buckler_victim **out, error *err)
{
    victim *v;
    if (!victim_open(c, options ? options->label : NULL, &v, err))
        return false;
    buckler_victim *handle = malloc(sizeof *handle);
    char *own_name = strdup(name);
    const char *isa = options ? options->isa : NULL;
    char *own_isa = isa ? strdup(isa) : NULL;
    if (!handle || !own_name || (isa && !own_isa)) {
        free(handle);
        free(own_isa);
        free(own_name);
        victim_close(v);
        return FAIL_MEMORY(err);
    }
    *handle = (buckler_victim){
        .victim = v,
        .name = own_name,
        .isa = own_isa,
        .threads = options ? options->threads : 0,
        .asked = options ? options->precision : BUCKLER_PRECISION_DEFAULT,
        .info = {.outputs = c->outputs,
                 .output_names = c->output_names,
                 .sigmoid = c->sigmoid,
                 .columns = c->columns.names,
                 .column_count = c->columns.count,
                 .mask = victim_mask(v),
                 .unknown = victim_unknown(v)},
    };
    handle->info.label_names = victim_label_names(v, &handle->info.labels);
    *out = handle;
    return true;
}

buckler_status buckler_victim_open(const char *name, const buckler_options *options,
                                   buckler_victim **out, buckler_error *err)
{
    *out = NULL;
    error cause;
    const buckler_options chosen = options_or_defaults(options);
    classifier c;
    /* An address may hold a password, which the message for a missing model would repeat. */
    const bool ok = (!strstr(name, "://") ||
                     FAIL(&cause, ERROR_USAGE, "an address is for buckler_victim_connect")) &&
                    open_classifier(name, chosen.isa, chosen.threads, &c, &cause) &&
                    victim_handle_open(&c, name, options, out, &cause);
    return status_of(ok, &cause, err);
}

void buckler_victim_close(buckler_victim *handle)
{
    if (!handle)
        return;
    victim_close(handle->victim);
    free(handle->name);
    free(handle->isa);
    free(handle);
}

const buckler_victim_info *buckler_victim_describe(const buckler_victim *handle)
{
    return &handle->info;
}

buckler_victim_counts buckler_victim_count(const buckler_victim *handle)
{
    const victim_counts counts = victim_count(handle->victim);
    return (buckler_victim_counts){counts.queries, counts.passes};
}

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
    arena memory = {0};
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
    return buckler_predict_watched(handle, texts, partners, count, NULL, predictions, logits,
                                   probabilities, err);
}

buckler_status buckler_predict(buckler_victim *handle, const buckler_text *texts, size_t count,
                               buckler_prediction *predictions, float *logits, float *probabilities,
                               buckler_error *err)
{
    return buckler_predict_pairs(handle, texts, (buckler_partners){0}, count, predictions, logits,
                                 probabilities, err);
}
