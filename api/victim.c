/* Opening and closing a victim's handle. */
#include "api/handles.h"
#include "attacks/gradient.h"
#include "io/file.h"
#include "models/kinds.h"

bool victim_handle_open(const classifier *c, const char *name, const buckler_options *options,
                        buckler_victim **out, error *err)
{
    victim *v;
    if (!victim_open(c, options ? options->label : nullptr, &v, err))
        return false;
    buckler_victim *handle = malloc(sizeof *handle);
    char *own_name = strdup(name);
    const char *isa = options ? options->isa : nullptr;
    char *own_isa = isa ? strdup(isa) : nullptr;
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
    *out = nullptr;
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

/* No weight is drawn afresh: the victim has opened, so its checkpoint is whole for these classes,
 * and the fingerprints show that this is the same one. */
bool victim_reopen(const buckler_victim *handle, buckler_options options, arena *memory,
                   trainable *model, error *err)
{
    const classifier *c = victim_classifier(handle->victim);
    const training_start start = {
        .class_names = c->output_names,
        .classes = c->outputs,
        .isa = options.isa,
        .threads = options.threads,
        .columns = c->columns,
    };
    /* A folder may be named as an untrained model is. */
    const char *source =
        arena_format(memory, err, is_folder(handle->name) ? "%s/" : "%s", handle->name);
    uint64_t fingerprint;
    if (!source || !c->fingerprint(c->model, &fingerprint, err) ||
        !open_trainable(source, &start, model, err))
        return false;
    if (model->fingerprint != fingerprint)
        return FAIL(err, ERROR_IO, "%s has changed since it was opened", handle->name);
    return require_inputs_to_shift(model, handle->name, err) && trainable_refresh(model, err) &&
           (!model->freeze || model->freeze(model->model, err));
}
