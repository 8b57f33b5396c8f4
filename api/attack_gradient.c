#include "api/handles.h"
#include "api/settings.h"
#include "attacks/robustness.h"
#include "io/file.h"
#include "models/kinds.h"
#include "train/centres.h"

_Static_assert((int)BUCKLER_FATE_UNANSWERED == (int)FATE_UNANSWERED, "fates mirror each other");

buckler_status buckler_gradient_attack_settle(buckler_gradient_attack *attack, buckler_error *err)
{
    error cause;
    return status_of(settle_gradient_attack(attack, &(gradient_attack){0}, &cause), &cause, err);
}

static const gradient_attack *settle_all(const buckler_gradient_job *job, arena *memory, error *err)
{
    if (job->attack_count == 0) {
        error_set(err, ERROR_USAGE, "found no attack, expected one or more");
        return NULL;
    }
    gradient_attack *attacks = arena_alloc(memory, job->attack_count, sizeof *attacks, err);
    for (size_t i = 0; attacks && i < job->attack_count; i++) {
        buckler_gradient_attack given = job->attacks[i];
        if (!settle_gradient_attack(&given, &attacks[i], err))
            return NULL;
    }
    return attacks;
}

static bool check_victim(const buckler_victim *handle, error *err)
{
    const classifier *c = victim_classifier(handle->victim);
    if (!c->tokenize)
        return FAIL(err, ERROR_UNSUPPORTED, "%s gives no gradients, and this attack needs them",
                    handle->name);
    if (c->sigmoid)
        return FAIL(err, ERROR_UNSUPPORTED,
                    "%s has sigmoid outputs, and gradient attacks need a softmax over classes",
                    handle->name);
    return handle->asked != BUCKLER_PRECISION_INT8 ||
           FAIL(err, ERROR_USAGE, "gradient attacks run in fp32, not in int8");
}

/* No weight is drawn afresh: the victim has opened, so
 * its checkpoint is whole for these classes, and the fingerprints show that this is the same one.
 */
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
    return require_inputs_to_shift(model, handle->name, err) && trainable_refresh(model, err);
}

static bool pass_progress(void *context, size_t done, size_t total, error *err)
{
    const buckler_progress *progress = context;
    return !progress->report || progress->report(progress->context, "attacking", done, total) ||
           FAIL(err, ERROR_CANCELLED, "the attack was stopped");
}

static bool attack_all(const trainable *model, const loss *trained, const buckler_gradient_job *job,
                       const gradient_attack *attacks, example_list examples, buckler_fate *out,
                       arena *memory, error *err)
{
    const loss plain = {.kind = LOSS_CE};
    const objective objectives[] = {loss_objective(&plain), loss_objective(trained)};
    const attacker a = {model, objectives, trained->centres ? 2 : 1, job->seed};
    const attack_watcher watcher = {pass_progress, (void *)&job->progress};
    fate *fates = arena_alloc(memory, examples.count, job->attack_count * sizeof *fates, err);
    if (!fates ||
        !measure_robustness(&a, attacks, job->attack_count, examples, watcher, fates, err))
        return false;
    for (size_t i = 0; i < examples.count * job->attack_count; i++)
        out[i] = (buckler_fate)fates[i];
    return true;
}

buckler_status buckler_attack_gradient(const buckler_victim *handle,
                                       const buckler_gradient_job *job,
                                       const buckler_options *options, buckler_fate *fates,
                                       const char **second_loss, buckler_error *err)
{
    error cause;
    arena memory = {0};
    labelled_texts texts;
    example_array examples = {0};
    trainable model = {0};
    loss trained = {.kind = LOSS_CE};
    const gradient_attack *attacks = settle_all(job, &memory, &cause);
    const bool ok =
        attacks && check_victim(handle, &cause) &&
        check_examples(job->examples, handle->info.outputs, &memory, &texts, &cause) &&
        victim_reopen(handle, options_or_defaults(options), &memory, &model, &cause) &&
        (job->cross_entropy_only || centres_recall_loss(&model, handle->name, &trained, &cause)) &&
        model.encode(&model, texts, &memory, &examples, &cause) &&
        attack_all(&model, &trained, job, attacks, (example_list){examples.items, examples.count},
                   fates, &memory, &cause);
    if (ok && second_loss)
        *second_loss = trained.centres ? loss_names[trained.kind] : NULL;
    if (model.close)
        model.close(model.model);
    array_free(&examples);
    arena_free(&memory);
    return status_of(ok, &cause, err);
}
