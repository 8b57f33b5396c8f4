#include "cli/attack_gradient.h"

#include "base/clock.h"
#include "base/parcel.h"
#include "cli/attack_accuracy.h"
#include "cli/cluster/dealer.h"
#include "cli/cluster/ranks.h"
#include "cli/cluster/roll_call.h"
#include "cli/flags.h"
#include "cli/progress.h"
#include "cli/report/report.h"
#include "cli/resume.h"
#include "cli/terminal.h"

static const flag flag_ce_only = {
    .name = "ce-only",
    .kind = FLAG_SWITCH,
    .help = "climb cross-entropy alone, and not also the loss that the victim was trained with",
};
const flag_group gradient_check_flags = {
    "Checking a gradient attack",
    FLAGS(&flag_ce_only, &flag_transfer_from, &flag_fates),
};

typedef struct {
    gradient_run run;
    output output;
    models source; /* its victim is --transfer-from */
    label_map *labels;
    arena memory;
    progress progress;
    size_t dealt, done; /* rows */
} attack_job;

static bool read_rows(attack_job *j, error *err)
{
    input *in = &j->run.input;
    if (!input_start(in, 0, err))
        return false;
    in->labels = j->labels;
    if (!input_read_all(in, err))
        return false;
    const size_t all = in->rows.count;
    size_t kept = 0;
    for (size_t i = 0; i < all; i++) {
        in->texts.items[kept] = in->texts.items[i];
        in->rows.items[kept] = in->rows.items[i];
        kept += in->rows.items[i].label != LABEL_NONE;
    }
    in->texts.count = in->rows.count = kept;
    if (kept == 0)
        return FAIL(err, ERROR_INPUT,
                    "%s: no row has a label, and accuracy needs them: see --label-column",
                    input_name(in));
    if (kept < all)
        note("%s: left out %zu row%s without a label", input_name(in), all - kept,
             plural(all - kept));
    return true;
}

/* Each task reads the weights anew, so they are few: large at first, and then smaller, for the
 * ranks to end together. */
static bool next_rows(void *context, task_request wanted, buffer *task, error *err)
{
    enum { MOST_TASK_ROWS = 1 << 16 };
    attack_job *j = context;
    const batch all = input_batch(&j->run.input);
    const size_t ranks = (size_t)wanted.ranks, first = j->dealt, left = all.count - first;
    const size_t size = max_size(left / (2 * ranks), divide_up(all.count, 16 * ranks));
    j->dealt += ranks == 1 ? left : min_size(left, min_size(size, MOST_TASK_ROWS));
    return left == 0 || batch_put(task, batch_slice(all, first, j->dealt), err);
}

static bool attack_batch(attack_job *j, batch b, arena *memory, buffer *result, error *err)
{
    const int *labels = batch_labels(b, memory, err);
    const size_t count = j->run.attacks.count * b.count;
    buckler_fate *fates = arena_alloc(memory, count, sizeof *fates, err);
    const buckler_options runtime = runtime_options(j->run.options);
    const buckler_gradient_job job = {
        .attacks = j->run.attacks.items,
        .attack_count = j->run.attacks.count,
        .examples = {b.texts, labels, b.count},
        .cross_entropy_only = option_given(j->run.options, &flag_ce_only),
        .seed = option_integer(j->run.options, &flag_seed),
        .progress = rank_count() == 1 ? progress_callback(&j->progress) : (buckler_progress){},
        .source = j->source.victim,
    };
    const char *loss;
    buckler_error cause;
    return labels && fates &&
           succeeded(
               buckler_attack_gradient(j->run.models.victim, &job, &runtime, fates, &loss, &cause),
               &cause, err) &&
           parcel_put(result, fates, count * sizeof *fates, err) &&
           parcel_put(result, loss, loss ? strlen(loss) : 0, err);
}

static bool attack_rows(void *context, str task, buffer *result, error *err)
{
    arena memory = {};
    batch b;
    const bool ok =
        batch_take(&task, &memory, &b, err) && attack_batch(context, b, &memory, result, err);
    arena_free(&memory);
    return ok;
}

static bool take_fates(void *context, str, str result, error *err)
{
    attack_job *j = context;
    const str fates = parcel_take(&result), loss = parcel_take(&result);
    const size_t rows = j->run.input.rows.count, row_bytes = fates.size / j->run.attacks.count;
    for (size_t i = 0; i < j->run.attacks.count; i++)
        memcpy(j->run.fates + i * rows + j->done, fates.data + i * row_bytes, row_bytes);
    j->done += row_bytes / sizeof *j->run.fates;
    progress_update(&j->progress, "attacking", j->done, rows);
    return loss.size == 0 || (j->run.second_loss = arena_copy(&j->memory, loss, err));
}

static bool attack(attack_job *j, error *err)
{
    j->run.fates = arena_alloc(&j->memory, j->run.input.rows.count,
                               j->run.attacks.count * sizeof *j->run.fates, err);
    j->progress = progress_start("rows");
    const double started = clock_seconds();
    const bool ok = j->run.fates &&
                    deal(&(dealer){next_rows, attack_rows, take_fates, j, .in_order = true}, err);
    j->run.seconds = clock_seconds() - started;
    status_clear();
    return ok;
}

static bool check_fates_are_shown(const options *o, error *err)
{
    return !option_given(o, &flag_fates) || option_given(o, &flag_json) ||
           option_given(o, &flag_output) ||
           FAIL(err, ERROR_USAGE, "--fates needs --json or --output");
}

static bool open_models(attack_job *j, error *err)
{
    const options *o = j->run.options;
    const char *source = option_text(o, &flag_transfer_from);
    const buckler_options runtime = runtime_options(o);
    return open_model(&j->run.models, MODEL_VICTIM, option_text(o, &flag_victim), &runtime, err) &&
           (!source || open_model(&j->source, MODEL_VICTIM, source, &runtime, err)) &&
           ranks_compare_models(o, &j->run.models, FLAGS(nullptr), err) &&
           ranks_compare_models(o, &j->source, FLAGS(nullptr), err);
}

static bool lead(attack_job *j, error *err)
{
    const options *o = j->run.options;
    const bool ok = report_check_destination(o, err) &&
                    input_open_for(&j->run.input, o, option_text(o, &flag_victim), err) &&
                    output_restart(&j->output, o, err) && open_models(j, err) &&
                    open_label_map(o, j->run.models.victim, &j->labels, err) && read_rows(j, err) &&
                    attack(j, err);
    /* Once the work is done, the report is written even if the table cannot be shown. */
    const bool shown =
        output_close(&j->output, ok && show_accuracies(&j->run, &j->output, err), err);
    return ok && write_accuracy_report(&j->run, err) && shown;
}

bool attack_with_gradients(const options *o, const char *recipe, error *err)
{
    attack_job j = {.run.options = o};
    const bool ok = read_gradient_attacks(o, recipe, &j.run.attacks, err) &&
                    check_fates_are_shown(o, err) &&
                    (is_leader() ? lead(&j, err)
                                 : open_models(&j, err) && work_for_leader(attack_rows, &j, err));
    input_close(&j.run.input);
    label_map_close(j.labels);
    models_close(&j.source);
    models_close(&j.run.models);
    array_free(&j.run.attacks);
    arena_free(&j.memory);
    return ok;
}
