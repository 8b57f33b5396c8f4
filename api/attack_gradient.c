#include "api/handles.h"
#include "api/settings.h"
#include "attacks/robustness.h"
#include "models/kinds.h"
#include "train/centres.h"

static_assert((int)BUCKLER_FATE_UNANSWERED == (int)FATE_UNANSWERED, "fates mirror each other");

buckler_status buckler_gradient_attack_settle(buckler_gradient_attack *attack, buckler_error *err)
{
    error cause;
    return status_of(settle_gradient_attack(attack, &(gradient_attack){}, &cause), &cause, err);
}

static const gradient_attack *settle_all(const buckler_gradient_job *job, arena *memory, error *err)
{
    if (job->attack_count == 0) {
        error_set(err, ERROR_USAGE, "found no attack, expected one or more");
        return nullptr;
    }
    gradient_attack *attacks = arena_alloc(memory, job->attack_count, sizeof *attacks, err);
    for (size_t i = 0; attacks && i < job->attack_count; i++) {
        buckler_gradient_attack given = job->attacks[i];
        if (!settle_gradient_attack(&given, &attacks[i], err))
            return nullptr;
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
    return precision_asked(handle->asked) == PRECISION_FP32 ||
           FAIL(err, ERROR_USAGE, "gradient attacks run in fp32, not in %s",
                precision_name(precision_asked(handle->asked)));
}

/* A model that is open for gradients, and the examples as it reads them. */
typedef struct {
    trainable model;
    example_array examples;
} reader;

static bool reader_open(reader *r, const buckler_victim *handle, const buckler_gradient_job *job,
                        const buckler_options *options, arena *memory, error *err)
{
    labelled_texts texts;
    return check_victim(handle, err) &&
           check_examples(job->examples, handle->info.outputs, memory, &texts, err) &&
           victim_reopen(handle, options_or_defaults(options), memory, &r->model, err) &&
           r->model.encode(&r->model, texts, memory, &r->examples, err);
}

static void reader_close(reader *r)
{
    trainable_close(&r->model);
    array_free(&r->examples);
}

static bool check_same_task(const buckler_victim *handle, const buckler_victim *source, error *err)
{
    const buckler_victim_info *a = &handle->info, *b = &source->info;
    bool same = a->outputs == b->outputs;
    for (size_t i = 0; same && i < a->outputs; i++)
        same = strcmp(a->output_names[i], b->output_names[i]) == 0;
    if (!same)
        return FAIL(err, ERROR_USAGE, "%s has other classes than %s, so no attack transfers",
                    source->name, handle->name);
    return a->column_count == b->column_count ||
           FAIL(err, ERROR_USAGE, "%s reads %zu columns of a table, expected %zu as in %s",
                source->name, b->column_count, a->column_count, handle->name);
}

static bool read_alike(const reader *a, const reader *b)
{
    bool alike = a->model.numeric_columns == b->model.numeric_columns &&
                 a->model.embedding_width == b->model.embedding_width;
    for (size_t i = 0; alike && i < a->examples.count; i++) {
        const example *x = &a->examples.items[i], *y = &b->examples.items[i];
        alike = x->count == y->count &&
                (x->count == 0 || memcmp(x->ids, y->ids, x->count * sizeof *x->ids) == 0);
    }
    return alike;
}

static bool attack_all(const reader *target, const trainable *source, const loss *trained,
                       const buckler_gradient_job *job, const gradient_attack *attacks,
                       buckler_fate *out, arena *memory, error *err)
{
    const loss plain = {.kind = LOSS_CE};
    const objective objectives[] = {loss_objective(&plain), loss_objective(trained)};
    const attacker a = {&target->model, objectives, trained->centres ? 2 : 1, job->seed, source};
    const example_list examples = {target->examples.items, target->examples.count};
    fate *fates = arena_alloc(memory, examples.count, job->attack_count * sizeof *fates, err);
    if (!fates)
        return false;
    watch w = watch_for(&job->progress, "attacking", examples.count);
    const bool ok =
        watch_begin(&w, err) && measure_robustness(&a, attacks, job->attack_count, examples,
                                                   (attack_watcher){watch_advance, &w}, fates, err);
    if (!watch_end(&w, ok, err))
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
    arena memory = {};
    reader target = {}, source = {};
    trainable *climbed = job->source ? &source.model : &target.model;
    loss trained = {.kind = LOSS_CE};
    const gradient_attack *attacks = settle_all(job, &memory, &cause);
    bool ok = attacks && reader_open(&target, handle, job, options, &memory, &cause);
    if (ok && job->source)
        ok = check_same_task(handle, job->source, &cause) &&
             reader_open(&source, job->source, job, options, &memory, &cause) &&
             (read_alike(&target, &source) ||
              FAIL(&cause, ERROR_USAGE, "%s encodes the rows unlike %s, so no attack transfers",
                   job->source->name, handle->name));
    ok = ok &&
         (job->cross_entropy_only ||
          centres_recall_loss(climbed, (job->source ?: handle)->name, &trained, &cause)) &&
         attack_all(&target, job->source ? climbed : nullptr, &trained, job, attacks, fates,
                    &memory, &cause);
    if (ok && second_loss)
        *second_loss = trained.centres ? loss_names[trained.kind] : nullptr;
    reader_close(&source);
    reader_close(&target);
    arena_free(&memory);
    return status_of(ok, &cause, err);
}
