#include <math.h>

#include "base/each.h"
#include "cli/attack_flags.h"
#include "cli/attack_text_flags.h"
#include "cli/cluster/ranks.h"
#include "cli/flags.h"
#include "cli/interrupt.h"
#include "cli/models.h"
#include "cli/progress.h"
#include "cli/terminal.h"
#include "cli/training_attack.h"
#include "cli/training_data.h"
#include "cli/training_report.h"

#define TEXT(id, flag_name, value, words) \
    static const flag id = {.name = (flag_name), .argument = (value), .help = (words)}
#define NUMBER(id, flag_name, words) \
    static const flag id = {(flag_name), FLAG_NUMBER, "X", .help = (words)}
#define COUNT(id, flag_name, fewest, words)                      \
    static const flag id = {(flag_name), FLAG_INTEGER,      "N", \
                            (words),     .least = (fewest), .most = 999999}
#define CHOICE(id, flag_name, choices, words) \
    static const flag id = {(flag_name), FLAG_CHOICE, (choices), .help = (words)}

static const flag flag_model = {
    .name = "model",
    .argument = "MODEL",
    .help = "charcnn, charcnn-large, wordcnn, lstm, or a checkpoint to start from",
    .fallback = "charcnn",
};
TEXT(flag_folder, "output", "FOLDER", "where the model goes, and where a stopped run resumes from");
CHOICE(flag_task, "task", "classify|mlm",
       "by default classify; mlm trains a masked language model, and needs no labels");
CHOICE(flag_loss, "loss", "ce|center|marginal|marg-contr", "by default ce");
NUMBER(flag_margin, "margin", "of marginal and marg-contr; by default 1");
NUMBER(flag_center_weight, "center-weight", "of center; by default 0.003");
TEXT(flag_vectors, "vectors", "FILE", "GloVe vectors, for a new wordcnn or lstm to start from");
COUNT(flag_epochs, "epochs", 1, "passes over the training rows");
COUNT(flag_batch_size, "batch-size", 1, "rows in each step");
CHOICE(flag_optimizer, "optimizer", "sgd|adam|adamw", "by default adamw");
NUMBER(flag_rate, "learning-rate", "at its peak");
CHOICE(flag_schedule, "schedule", "constant|linear|cosine",
       "how the rate falls; by default linear");
NUMBER(flag_warmup, "warmup",
       "the share of steps over which the rate rises; by default 0.06, or 0 for mlm");
NUMBER(flag_weight_decay, "weight-decay", "by default 0.01");
NUMBER(flag_clip, "clip", "the largest gradient norm, or 0 for any; by default 1");
NUMBER(flag_validation, "validation",
       "the share of training rows that choose the best epoch; by default 0.05");
COUNT(flag_patience, "patience", 0,
      "stop after N epochs without a better one, or never for 0; by default 3");
NUMBER(flag_save_seconds, "save-seconds", "between saves of the run's state; by default 300");

typedef struct {
    progress progress;
    bool json;
    const char *text_recipe; /* nullptr unless texts are attacked */
    size_t best_epoch;
    ARRAY(buckler_epoch) epochs;
    bool ok; /* false once an epoch could not be printed or kept, for `failure` */
    error failure;
} watcher;

static bool show_progress(void *context, const char *what, uint64_t done, uint64_t total)
{
    watcher *w = context;
    const buckler_progress drawing = progress_callback(&w->progress);
    defer_interrupts(); /* from the first step on, there is something to save */
    return drawing.report(drawing.context, what, done, total) && w->ok && !interrupt_is_pending();
}

static void put_json(page *p, const buckler_epoch *e, bool attacks_texts)
{
    put_open(p, nullptr, '{');
    put_integer(p, "epoch", e->epoch);
    put_number(p, "loss", e->loss);
    put_number(p, "validation_loss", e->validation_loss);
    put_number(p, "validation_accuracy", e->validation_accuracy);
    put_number(p, "validation_robust_accuracy", e->validation_robust_accuracy);
    put_number(p, "test_accuracy", e->test_accuracy);
    put_number(p, "samples_per_second", e->samples_per_second);
    if (attacks_texts) {
        put_integer(p, "attacked", e->attacked);
        put_integer(p, "attacks_succeeded", e->attacks_succeeded);
        put_integer(p, "attacks_out_of_queries", e->attacks_out_of_queries);
    }
    put_bool(p, "stuck", e->stuck);
    put_bool(p, "kept", e->kept);
    put_close(p, '}');
}

static void put_readable(page *p, const buckler_epoch *e)
{
    put(p, "epoch %-3zu loss %.4f", e->epoch, e->loss);
    if (e->attacked > 0)
        put(p, "  fooled on %zu of %zu", e->attacks_succeeded, e->attacked);
    if (!isnan(e->validation_accuracy))
        put(p, "  validation %.4f", e->validation_accuracy);
    if (!isnan(e->validation_robust_accuracy))
        put(p, "  under attack %.4f", e->validation_robust_accuracy);
    if (!isnan(e->test_accuracy))
        put(p, "  test %.4f", e->test_accuracy);
    put(p, "  %.1f samples/s%s", e->samples_per_second, e->kept ? "  (saved)" : "");
}

static void show_epoch(void *context, const buckler_epoch *e)
{
    watcher *w = context;
    page p = {};
    if (w->json)
        put_json(&p, e, w->text_recipe);
    else
        put_readable(&p, e);
    put(&p, "\n");
    status_clear();
    w->ok &= page_print(&p, &w->failure) && array_push(&w->epochs, *e, &w->failure);
    if (e->stuck)
        warning(
            "epoch %zu did no better than chance: check the labels, or try another --learning-rate",
            e->epoch);
    if (e->attacks_out_of_queries > e->attacked / 2)
        warning("in epoch %zu, %zu of %zu attacks ran out of queries: a higher --query-budget may "
                "find more",
                e->epoch, e->attacks_out_of_queries, e->attacked);
    if (e->kept)
        w->best_epoch = e->epoch;
}

static void show_departure(void *context, const char *sentence)
{
    note_departure(((const watcher *)context)->text_recipe, sentence);
}

static buckler_training read_flags(const options *o)
{
    const char *task = option_text(o, &flag_task);
    buckler_training job =
        buckler_training_defaults(option_text(o, &flag_model), task && strcmp(task, "mlm") == 0);
#define OVERRIDE(field, id, read) job.field = option_given(o, &(id)) ? read(o, &(id)) : job.field
    OVERRIDE(output, flag_folder, option_text);
    OVERRIDE(vectors, flag_vectors, option_text);
    OVERRIDE(loss, flag_loss, option_text);
    OVERRIDE(margin, flag_margin, option_number);
    OVERRIDE(center_weight, flag_center_weight, option_number);
    OVERRIDE(epochs, flag_epochs, option_integer);
    OVERRIDE(batch_size, flag_batch_size, option_integer);
    OVERRIDE(optimizer, flag_optimizer, option_text);
    OVERRIDE(learning_rate, flag_rate, option_number);
    OVERRIDE(schedule, flag_schedule, option_text);
    OVERRIDE(warmup, flag_warmup, option_number);
    OVERRIDE(weight_decay, flag_weight_decay, option_number);
    OVERRIDE(clip, flag_clip, option_number);
    OVERRIDE(validation, flag_validation, option_number);
    OVERRIDE(patience, flag_patience, option_integer);
    OVERRIDE(save_seconds, flag_save_seconds, option_number);
    OVERRIDE(seed, flag_seed, option_integer);
    return job;
}

static void check_test_labels(const buckler_training *job, const watcher *w)
{
    ARRAY_EACH (e, &w->epochs)
        if (e->epoch == w->best_epoch && !e->stuck && e->test_accuracy * (double)job->classes < 1)
            warning("a test accuracy of %.1f%% is below chance. The labels of --test may be in "
                    "another order than those of --train",
                    100 * e->test_accuracy);
}

static bool run_job(const options *o, buckler_training *job, watcher *w, error *err)
{
    *w = (watcher){progress_start("samples"), .json = option_given(o, &flag_json),
                   .text_recipe = job->text_attack.recipe, .ok = true};
    w->progress.visible &= is_leader();
    job->progress = (buckler_progress){show_progress, w};
    job->on_epoch = is_leader() ? show_epoch : nullptr;
    job->on_departure = show_departure;
    const buckler_options runtime = runtime_options(o);
    buckler_error cause;
    const buckler_team team = ranks_as_team();
    buckler_status status = buckler_train_together(job, &team, &runtime, &cause);
    if (status == BUCKLER_ERROR_NOT_CACHED) {
        if (!download_uncached(job->model, true, err))
            return false;
        status = buckler_train_together(job, &team, &runtime, &cause);
    }
    if (!w->ok)
        return FAIL(err, w->failure.kind, "%s", w->failure.message);
    check_test_labels(job, w);
    if (status == BUCKLER_OK)
        note("the model of epoch %zu is in %s", w->best_epoch, job->output);
    return succeeded(status, &cause, err);
}

static bool run(const options *o, error *err)
{
    buckler_training job = read_flags(o);
    training_data data = {};
    models helpers = {};
    watcher w = {};
    const bool ok =
        (job.model || FAIL_MEMORY(err)) && read_training_attack(o, &job, err) &&
        training_data_read(&data, o, &job, err) &&
        (!is_leader() || check_training_report(o, &job, err)) &&
        open_training_attack(o, &job, &helpers, err) && run_job(o, &job, &w, err) &&
        (!is_leader() || write_training_report(o, &job, w.epochs.items, w.epochs.count, err));
    array_free(&w.epochs);
    models_close(&helpers);
    training_data_free(&data);
    return ok;
}

const command train_command = {
    .name = "train",
    .summary = "train a classifier, or fine-tune an encoder",
    .description =
        "Keeps the epoch that does best on a part of the training rows, as a folder that "
        "serves as a victim. An encoder's also opens in transformers. After Ctrl-C or a "
        "kill, the same command resumes to the same weights.\n\n"
        "Each kind of model has its own --epochs, --batch-size and --learning-rate: see "
        "docs/training.md.",
    .example = "--model google-bert/bert-base-uncased --train train.csv --test test.csv --output "
               "runs/bert",
    .groups = GROUPS(
        OWN_FLAGS(&flag_model, &flag_vectors, &flag_task, &flag_loss, &flag_margin,
                  &flag_center_weight, &flag_adversarial),
        &training_text_attack_flags, &word_bug_flags, &gradient_attack_flags, &training_data_flags,
        (&(const flag_group){"Training",
                             FLAGS(&flag_epochs, &flag_batch_size, &flag_optimizer, &flag_rate,
                                   &flag_schedule, &flag_warmup, &flag_weight_decay, &flag_clip,
                                   &flag_validation, &flag_patience)}),
        (&(const flag_group){"Output", FLAGS(&flag_folder, &flag_json, &flag_save_seconds)}),
        (&(const flag_group){"Report", FLAGS(&flag_report, &flag_plots, &flag_force)}),
        &runtime_flags),
    .run = run,
    .shares_work = true,
};
