#include <inttypes.h>
#include <math.h>
#include <xxhash.h>

#include "api/handles.h"
#include "api/settings.h"
#include "api/train_text_attack.h"
#include "base/numbers.h"
#include "io/json_write.h"
#include "models/kinds.h"
#include "train/loop.h"

buckler_training buckler_training_defaults(const char *model, bool masked_lm)
{
    const training_defaults *own = defaults_for(model, &(error){});
    if (!own)
        return (buckler_training){};
    buckler_training job = {
        .model = model,
        .masked_lm = masked_lm,
        .loss = "ce",
        .margin = 1,
        .center_weight = 0.003,
        .text_attack = {.query_budget = 500},
        .attack_share = 0.2,
        .clean_epochs = NAN,
        .optimizer = "adamw",
        .schedule = "linear",
        .learning_rate = own->learning_rate,
        .warmup = 0.06,
        .weight_decay = 0.01,
        .clip = 1,
        .epochs = own->epochs,
        .validation = 0.05,
        .patience = 3,
        .save_seconds = 300,
    };
    if (masked_lm) { /* as MLMD-F, in the MLMD paper */
        job.learning_rate = 1e-4;
        job.warmup = 0;
        job.epochs = 20;
        job.batch_size = 128;
    }
    return job;
}

/* A few rows in one batch would get too few steps to learn from. */
static bool settle_batch_size(buckler_training *job, error *err)
{
    enum { LEAST_STEPS = 32 }; /* in an epoch */
    if (!job->model)
        return FAIL(err, ERROR_USAGE, "there is no model to train");
    const training_defaults *own = defaults_for(job->model, err);
    if (own && job->batch_size == 0)
        job->batch_size = min_size(own->batch_size, max_size(2, job->training.count / LEAST_STEPS));
    return own;
}

static bool describe_attack(const buckler_training *job, const training_attacker *opened,
                            buffer *out, error *err)
{
    if (job->text_attack.recipe)
        return describe_text_attack(job, opened, out, err);
    const buckler_gradient_attack *a = &job->adversarial;
    if (!a->recipe)
        return buffer_format(out, err, "null");
    const figure figures[] = {
        {"epsilon", a->epsilon, 0, INFINITY},           {"steps", (double)a->steps, 0, INFINITY},
        {"step_size", a->step_size, 0, INFINITY},       {"momentum", a->momentum, 0, INFINITY},
        {"restarts", (double)a->restarts, 0, INFINITY},
    };
    return buffer_format(out, err, "{\"recipe\": \"%s\", \"norm\": \"%s\"", a->recipe, a->norm) &&
           write_figures(figures, COUNT_OF(figures), out, err) && buffer_format(out, err, "}");
}

/* Checks the settings that decide the result, and writes them as JSON members. */
static bool describe_settings(const buckler_training *job, uint64_t fingerprint,
                              const training_attacker *opened, buffer *out, error *err)
{
    const figure figures[] = {
        {"margin", job->margin, 0, 1e6},
        {"center_weight", job->center_weight, 0, 1e6},
        {"learning_rate", job->learning_rate, 0, INFINITY},
        {"warmup", job->warmup, 0, 1},
        {"weight_decay", job->weight_decay, 0, 1e6},
        {"clip", job->clip, 0, INFINITY},
        {"epochs", (double)job->epochs, 1, 1e6},
        {"batch_size", (double)job->batch_size, 1, 1e9},
        {"validation", job->validation, 0, 1},
        {"patience", (double)job->patience, 0, 1e6},
    };
    bool ok = buffer_format(out, err,
                            "\"model_fingerprint\": \"%016" PRIx64 "\", \"seed\": %" PRIu64
                            ", \"masked_lm\": %s, "
                            "\"loss\": \"%s\", \"optimizer\": \"%s\", \"schedule\": \"%s\"",
                            fingerprint, job->seed, job->masked_lm ? "true" : "false", job->loss,
                            job->optimizer, job->schedule);
    ok = ok && write_figures(figures, COUNT_OF(figures), out, err) &&
         buffer_format(out, err, ", \"adversarial\": ") && describe_attack(job, opened, out, err) &&
         buffer_format(out, err, ", \"classes\": [");
    for (size_t i = 0; ok && !job->masked_lm && i < job->classes; i++)
        ok = (i == 0 || buffer_format(out, err, ", ")) &&
             json_write_string(out, str_of(job->class_names[i]), err);
    return ok && buffer_format(out, err, "]");
}

static bool read_attack(buckler_training *job, gradient_attack *attack, error *err)
{
    if (!job->adversarial.recipe && !job->text_attack.recipe)
        return true;
    if (job->masked_lm)
        return FAIL(err, ERROR_USAGE, "adversarial training is for classifiers, not masked LMs");
    if (job->text_attack.recipe)
        return settle_text_attack(job, err);
    return settle_gradient_attack(&job->adversarial, attack, err) &&
           (attack->epsilon > 0 ||
            FAIL(err, ERROR_USAGE, "adversarial training needs an epsilon above 0"));
}

static bool read_settings(buckler_training *job, buckler_options options, training_settings *s,
                          error *err)
{
    int loss_index, optimizer_index, schedule_index;
    if (!choose("loss", job->loss, loss_names, LOSS_COUNT, &loss_index, err) ||
        !choose("optimizer", job->optimizer, optimizer_names, OPTIMIZER_COUNT, &optimizer_index,
                err) ||
        !choose("schedule", job->schedule, schedule_names, SCHEDULE_COUNT, &schedule_index, err))
        return false;
    if (job->masked_lm && loss_index != LOSS_CE)
        return FAIL(err, ERROR_USAGE, "the loss %s is for classifiers: a masked LM trains with ce",
                    job->loss);
    if (!job->masked_lm && job->classes < 2)
        return FAIL(err, ERROR_INPUT, "found %zu classes, expected two or more", job->classes);
    if (!job->masked_lm && !job->class_names)
        return FAIL(err, ERROR_USAGE, "found no class_names, expected one for each class");
    *s = (training_settings){
        .loss = {(loss_kind)loss_index, (float)job->margin, (float)job->center_weight, nullptr},
        .optimizer = {(optimizer_kind)optimizer_index, (schedule_kind)schedule_index,
                      job->learning_rate, job->warmup, job->weight_decay, job->clip},
        .precision = precision_asked(options.precision),
        .epochs = job->epochs,
        .batch_size = job->batch_size,
        .validation = job->validation,
        .patience = job->patience,
        .seed = job->seed,
        .save_seconds = job->save_seconds,
        .source = is_untrained(job->model) ? nullptr : job->model,
    };
    return read_attack(job, &s->attack, err);
}

/* The version and the model's name are recorded, but do not keep a run from resuming. */
static bool identify(const buckler_training *job, const trainable *model,
                     const training_attacker *opened, training_settings *s, buffer *record,
                     error *err)
{
    if (!buffer_format(record, err, "{\"buckler_version\": \"" BUCKLER_VERSION "\", \"model\": ") ||
        !json_write_string(record, str_of(job->model), err) || !buffer_format(record, err, ", "))
        return false;
    const size_t start = record->count;
    if (!describe_settings(job, model->fingerprint, opened, record, err) ||
        (s->precision == PRECISION_BF16 &&
         !buffer_format(record, err, ", \"precision\": \"bf16\"")) ||
        !buffer_format(record, err, "}\n"))
        return false;
    s->identity = XXH3_64bits(record->items + start, record->count - start);
    s->record = buffer_str(record);
    return true;
}

static bool read_examples(const buckler_training *job, const char *which, buckler_examples given,
                          arena *memory, labelled_texts *out, error *err)
{
    return check_examples(given, job->masked_lm ? 0 : job->classes, memory, out, err) ||
           FAIL_AT(err, "the %s texts", which);
}

static bool pass_progress(void *context, const char *what, uint64_t done, uint64_t total)
{
    const buckler_progress *progress = &((const buckler_training *)context)->progress;
    return !progress->report || progress->report(progress->context, what, done, total);
}

static void pass_epoch(void *context, size_t number, const epoch_record *r, attack_tally attacks)
{
    const buckler_training *job = context;
    const buckler_epoch epoch = {
        .epoch = number,
        .loss = r->loss,
        .validation_loss = r->validation_loss,
        .validation_accuracy = r->validation_accuracy,
        .validation_robust_accuracy = r->validation_robust_accuracy,
        .test_accuracy = r->test_accuracy,
        .samples_per_second = r->samples_per_second,
        .attacked = (size_t)attacks.attacked,
        .attacks_succeeded = (size_t)attacks.succeeded,
        .attacks_out_of_queries = (size_t)attacks.out_of_queries,
        .stuck = r->stuck,
        .kept = r->kept,
    };
    if (job->on_epoch)
        job->on_epoch(job->progress.context, &epoch);
}

static bool open_model(const buckler_training *job, labelled_texts training,
                       buckler_options options, trainable *model, error *err)
{
    const precision asked = precision_asked(options.precision);
    if (asked == PRECISION_INT8)
        return FAIL(err, ERROR_USAGE, "training runs in fp32 or bf16, not in int8");
    const training_start start = {
        .class_names = job->masked_lm ? nullptr : job->class_names,
        .classes = job->classes,
        .seed = job->seed,
        .isa = options.isa,
        .threads = options.threads,
        .training = training,
        .columns = {job->columns, job->column_count},
        .label_column = job->label_column,
        .vectors = job->vectors,
    };
    return open_trainable(job->model, &start, model, err) &&
           (asked == PRECISION_FP32 || model->takes_bf16 ||
            FAIL(err, ERROR_USAGE, "only encoders train in bf16, and %s is not one", job->model)) &&
           kernels_require(model->runtime->kernels, asked, err) &&
           (!job->adversarial.recipe || require_inputs_to_shift(model, job->model, err));
}

static bool read_team(const buckler_team *given, team *out, error *err)
{
    if (given->rank >= given->size || (given->size > 1 && !given->swap))
        return FAIL(err, ERROR_USAGE, "found rank %zu of %zu, expected a team with a swap function",
                    given->rank, given->size);
    *out = (team){given->rank, given->size, given->swap, .context = given->context};
    return true;
}

buckler_status buckler_train(const buckler_training *job, const buckler_options *options,
                             buckler_error *err)
{
    return buckler_train_together(job, &(buckler_team){.size = 1}, options, err);
}

buckler_status buckler_train_together(const buckler_training *given, const buckler_team *ranks,
                                      const buckler_options *options, buckler_error *err)
{
    buckler_training settled = *given, *job = &settled;
    const buckler_options chosen = options_or_defaults(options);
    error cause;
    arena memory = {};
    buffer record = {};
    training_settings settings;
    labelled_texts training, test;
    trainable model = {};
    training_attacker opened = {};
    const training_watcher watcher = {pass_progress, pass_epoch, job};
    const bool ok = settle_batch_size(job, &cause) &&
                    read_settings(job, chosen, &settings, &cause) &&
                    read_team(ranks, &settings.team, &cause) &&
                    read_examples(job, "training", job->training, &memory, &training, &cause) &&
                    read_examples(job, "test", job->test, &memory, &test, &cause) &&
                    open_model(job, training, chosen, &model, &cause) &&
                    (!job->text_attack.recipe ||
                     training_attacker_open(job, &model, &opened, &settings.adversary, &cause)) &&
                    identify(job, &model, &opened, &settings, &record, &cause) &&
                    train(&model, &settings, training, test, job->output, &watcher, &cause);
    training_attacker_close(&opened);
    trainable_close(&model);
    array_free(&record);
    arena_free(&memory);
    return status_of(ok, &cause, err);
}
