#include "cli/attack_gradient.h"

#include "base/clock.h"
#include "base/parcel.h"
#include "cli/attack_flags.h"
#include "cli/cluster/dealer.h"
#include "cli/cluster/ranks.h"
#include "cli/cluster/roll_call.h"
#include "cli/flags.h"
#include "cli/input.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/report/report.h"
#include "cli/terminal.h"
#include "cli/victim_labels.h"

static const flag flag_ce_only = {
    .name = "ce-only",
    .kind = FLAG_SWITCH,
    .help = "climb cross-entropy alone, and not also the loss that the victim was trained with",
};
static const flag flag_transfer_from = {
    .name = "transfer-from",
    .argument = "MODEL",
    .help = "follow the gradients of this other model, and let the victim only judge",
};
static const flag flag_fates = {
    .name = "fates",
    .kind = FLAG_SWITCH,
    .help = "with --json or --output, also list what became of each row",
};
const flag_group gradient_check_flags = {
    "Checking a gradient attack",
    FLAGS(&flag_ce_only, &flag_transfer_from, &flag_fates),
};

typedef struct {
    const options *options;
    gradient_attack_array attacks;
    input input; /* its labelled rows */
    output output;
    models models, source; /* the second's victim is --transfer-from */
    label_map *labels;
    arena memory;

    progress progress;
    size_t dealt, done;  /* rows */
    buckler_fate *fates; /* [attacks, rows] */
    const char *second_loss;
    double seconds;
} attack_job;

static bool read_rows(attack_job *j, error *err)
{
    input *in = &j->input;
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
    const batch all = input_batch(&j->input);
    const size_t ranks = (size_t)wanted.ranks, first = j->dealt, left = all.count - first;
    const size_t size = max_size(left / (2 * ranks), divide_up(all.count, 16 * ranks));
    j->dealt += ranks == 1 ? left : min_size(left, min_size(size, MOST_TASK_ROWS));
    return left == 0 || batch_put(task, batch_slice(all, first, j->dealt), err);
}

static bool attack_batch(attack_job *j, batch b, arena *memory, buffer *result, error *err)
{
    const int *labels = batch_labels(b, memory, err);
    const size_t count = j->attacks.count * b.count;
    buckler_fate *fates = arena_alloc(memory, count, sizeof *fates, err);
    const buckler_options runtime = runtime_options(j->options);
    const buckler_gradient_job job = {
        .attacks = j->attacks.items,
        .attack_count = j->attacks.count,
        .examples = {b.texts, labels, b.count},
        .cross_entropy_only = option_given(j->options, &flag_ce_only),
        .seed = option_integer(j->options, &flag_seed),
        .progress = rank_count() == 1 ? progress_callback(&j->progress) : (buckler_progress){0},
        .source = j->source.victim,
    };
    const char *loss;
    buckler_error cause;
    return labels && fates &&
           succeeded(
               buckler_attack_gradient(j->models.victim, &job, &runtime, fates, &loss, &cause),
               &cause, err) &&
           parcel_put(result, fates, count * sizeof *fates, err) &&
           parcel_put(result, loss, loss ? strlen(loss) : 0, err);
}

static bool attack_rows(void *context, str task, buffer *result, error *err)
{
    arena memory = {0};
    batch b;
    const bool ok =
        batch_take(&task, &memory, &b, err) && attack_batch(context, b, &memory, result, err);
    arena_free(&memory);
    return ok;
}

static bool take_fates(void *context, str task, str result, error *err)
{
    (void)task;
    attack_job *j = context;
    const str fates = parcel_take(&result), loss = parcel_take(&result);
    const size_t rows = j->input.rows.count, row_bytes = fates.size / j->attacks.count;
    for (size_t i = 0; i < j->attacks.count; i++)
        memcpy(j->fates + i * rows + j->done, fates.data + i * row_bytes, row_bytes);
    j->done += row_bytes / sizeof *j->fates;
    progress_update(&j->progress, "attacking", j->done, rows);
    return loss.size == 0 || (j->second_loss = arena_copy(&j->memory, loss, err));
}

static bool attack(attack_job *j, error *err)
{
    j->fates =
        arena_alloc(&j->memory, j->input.rows.count, j->attacks.count * sizeof *j->fates, err);
    j->progress = progress_start("rows");
    const double started = clock_seconds();
    const bool ok =
        j->fates && deal(&(dealer){next_rows, attack_rows, take_fates, j, .in_order = true}, err);
    j->seconds = clock_seconds() - started;
    status_clear();
    return ok;
}

/* One line of the table. */
typedef struct {
    const buckler_gradient_attack *attack;
    tally clean, attacked;
    size_t flat, not_finite;
    size_t first_not_finite; /* its row's number */
} result;

static result count_fates(const attack_job *j, size_t index)
{
    const size_t rows = j->input.rows.count;
    result r = {&j->attacks.items[index], {rows, 0}, .attacked = {rows, 0}};
    for (size_t i = 0; i < rows; i++) {
        const buckler_fate fate = j->fates[index * rows + i];
        r.clean.correct += fate != BUCKLER_FATE_MISCLASSIFIED && fate != BUCKLER_FATE_UNANSWERED;
        r.attacked.correct += fate == BUCKLER_FATE_ROBUST || fate == BUCKLER_FATE_FLAT;
        r.flat += fate == BUCKLER_FATE_FLAT;
        if ((fate == BUCKLER_FATE_NOT_FINITE || fate == BUCKLER_FATE_UNANSWERED) &&
            r.not_finite++ == 0)
            r.first_not_finite = j->input.rows.items[i].number;
    }
    return r;
}

static void put_accuracy_json(page *p, const char *key, const char *interval_key, tally t)
{
    const interval range = tally_interval(t);
    put_number(p, key, tally_accuracy(t));
    put_open(p, interval_key, '[');
    put_number(p, NULL, range.low);
    put_number(p, NULL, range.high);
    put_close(p, ']');
}

static void put_fates(page *p, const attack_job *j, const result *r)
{
    static const char *const names[] = {
        [BUCKLER_FATE_ROBUST] = "robust",
        [BUCKLER_FATE_FLAT] = "zero_gradient",
        [BUCKLER_FATE_FOOLED] = "fooled",
        [BUCKLER_FATE_NOT_FINITE] = "not_finite",
        [BUCKLER_FATE_MISCLASSIFIED] = "misclassified",
        [BUCKLER_FATE_UNANSWERED] = "not_finite",
    };
    const size_t rows = j->input.rows.count, index = (size_t)(r->attack - j->attacks.items);
    put_open(p, "fates", '[');
    for (size_t i = 0; i < rows; i++)
        put_string(p, NULL, names[j->fates[index * rows + i]]);
    put_close(p, ']');
}

static void put_json(page *p, const attack_job *j, const result *r)
{
    put_string(p, "recipe", r->attack->recipe);
    put_string(p, "norm", r->attack->norm);
    put_number(p, "epsilon", r->attack->epsilon);
    put_integer(p, "steps", r->attack->steps);
    put_number(p, "step_size", r->attack->step_size);
    put_number(p, "momentum", r->attack->momentum);
    put_integer(p, "restarts", r->attack->restarts);
    put_open(p, "losses", '[');
    put_string(p, NULL, "ce");
    if (j->second_loss)
        put_string(p, NULL, j->second_loss);
    put_close(p, ']');
    put_string(p, "transfer_from", option_text(j->options, &flag_transfer_from));
    put_integer(p, "rows", r->clean.labelled);
    put_integer(p, "clean_correct", r->clean.correct);
    put_accuracy_json(p, "clean_accuracy", "clean_interval", r->clean);
    put_integer(p, "correct", r->attacked.correct);
    put_accuracy_json(p, "accuracy", "accuracy_interval", r->attacked);
    put_integer(p, "zero_gradient", r->flat);
    put_integer(p, "not_finite", r->not_finite);
    if (option_given(j->options, &flag_fates))
        put_fates(p, j, r);
}

static void put_accuracy(page *p, tally t)
{
    const interval range = tally_interval(t);
    put(p, "  %7.2f%%  %8zu", 100 * tally_accuracy(t), t.correct);
    if (range.low <= range.high)
        put(p, "  %.2f to %.2f", 100 * range.low, 100 * range.high);
}

static void put_setting(page *p, const attack_job *j)
{
    const buckler_gradient_attack *a = j->attacks.items;
    const size_t rows = j->input.rows.count;
    put(p, "%s in %s, %zu step%s", a->recipe, a->norm, a->steps, plural(a->steps));
    if (a->restarts > 1)
        put(p, ", %zu restarts", a->restarts);
    if (j->source.victim) {
        put(p, ", from ");
        put_safe(p, str_of(option_text(j->options, &flag_transfer_from)));
    }
    put(p, ", on ce%s%s: %zu row%s in %.1f s", j->second_loss ? " and on " : "",
        j->second_loss ?: "", rows, plural(rows), j->seconds);
}

static void put_heading(page *p, const attack_job *j, const result *r)
{
    put_setting(p, j);
    put(p, "\n\n");
    put_cell(p, STYLE_BOLD, "epsilon     accuracy   correct  95% interval", 0);
    put(p, "\n%-10s", "clean");
    put_accuracy(p, r->clean);
    put(p, "\n");
}

static void warn_of_doubts(const attack_job *j, const result *r)
{
    const char *name = input_name(&j->input);
    if (r->not_finite > 0)
        warning("%s: row %zu: a logit or a gradient is not finite at epsilon %g. That is so for "
                "%zu row%s, counted as not robust",
                name, r->first_not_finite, r->attack->epsilon, r->not_finite,
                plural(r->not_finite));
    if (r->flat > 0)
        warning("%s: every gradient is zero for %zu row%s at epsilon %g, so the accuracy may be "
                "too high",
                name, r->flat, plural(r->flat), r->attack->epsilon);
}

static bool show_table(attack_job *j, error *err)
{
    for (size_t i = 0; i < j->attacks.count; i++) {
        const result r = count_fates(j, i);
        page *p = row_begin(&j->output);
        if (j->output.json) {
            put_json(p, j, &r);
        } else {
            if (i == 0)
                put_heading(p, j, &r);
            put(p, "%-10.4g", r.attack->epsilon);
            put_accuracy(p, r.attacked);
        }
        row_end(&j->output, &j->models);
        warn_of_doubts(j, &r);
        if (i == 0)
            warn_if_below_chance(r.clean, j->models.victim, input_name(&j->input));
    }
    return output_flush(&j->output, err);
}

static int by_epsilon(const void *a, const void *b)
{
    const double x = ((const chart_point *)a)->x, y = ((const chart_point *)b)->x;
    return (x > y) - (x < y);
}

static chart_point report_accuracy(report *r, double epsilon, tally t)
{
    const interval range = tally_interval(t);
    report_cell(r, "%.4g", epsilon);
    report_estimate(r, 4, tally_accuracy(t), range.low, range.high);
    report_cell(r, "%zu", t.correct);
    return (chart_point){epsilon, tally_accuracy(t), range.low, range.high};
}

static void report_curve(report *r, const attack_job *j, chart_point *curve)
{
    size_t flat = 0, not_finite = 0;
    report_table_begin(r, "Epsilon|Accuracy (95% interval)|Correct");
    curve[0] = report_accuracy(r, 0, count_fates(j, 0).clean);
    for (size_t i = 0; i < j->attacks.count; i++) {
        const result line = count_fates(j, i);
        curve[i + 1] = report_accuracy(r, line.attack->epsilon, line.attacked);
        flat = max_size(flat, line.flat);
        not_finite = max_size(not_finite, line.not_finite);
    }
    report_table_end(r);
    if (flat > 0)
        report_paragraph(
            r, "Every gradient is zero for up to %zu row%s, so the accuracy may be too high.", flat,
            plural(flat));
    if (not_finite > 0)
        report_paragraph(
            r, "A logit or a gradient is not finite for up to %zu row%s, counted as not robust.",
            not_finite, plural(not_finite));

    qsort(curve, j->attacks.count + 1, sizeof *curve, by_epsilon);
    report_lines(r,
                 (chart_frame){"epsilon", "Accuracy under attack", "epsilon",
                               "share of rows, with 95% intervals", 0, 1},
                 &(chart_series){j->attacks.items->recipe, curve, j->attacks.count + 1}, 1);
}

static bool write_report(attack_job *j, error *err)
{
    chart_point *curve = arena_alloc(&j->memory, j->attacks.count + 1, sizeof *curve, err);
    if (!curve)
        return false;
    page setting = {0}, run = {0};
    put_setting(&setting, j);
    put_run(&run, j->options, &j->models);
    report r;
    report_begin(&r, j->options, "Gradient attack");
    report_paragraph(&r, "%s under %s.", option_text(j->options, &flag_victim),
                     buffer_str(&setting.text).data);
    report_curve(&r, j, curve);
    report_origin(&r, &run);
    const bool ok = page_check(&setting, err) && report_save(&r, err);
    report_free(&r);
    page_free(&setting);
    page_free(&run);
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
    const options *o = j->options;
    const char *source = option_text(o, &flag_transfer_from);
    const buckler_options runtime = runtime_options(o);
    return open_model(&j->models, MODEL_VICTIM, option_text(o, &flag_victim), &runtime, err) &&
           (!source || open_model(&j->source, MODEL_VICTIM, source, &runtime, err)) &&
           ranks_compare_models(o, &j->models, FLAGS(NULL), err) &&
           ranks_compare_models(o, &j->source, FLAGS(NULL), err);
}

static bool lead(attack_job *j, error *err)
{
    const options *o = j->options;
    const bool ok = report_check_destination(o, err) &&
                    input_open_for(&j->input, o, option_text(o, &flag_victim), err) &&
                    output_open(&j->output, o, err) && open_models(j, err) &&
                    open_label_map(o, j->models.victim, &j->labels, err) && read_rows(j, err) &&
                    attack(j, err) && show_table(j, err);
    return output_close(&j->output, ok, err) && (!report_is_wanted(o) || write_report(j, err));
}

bool attack_with_gradients(const options *o, const char *recipe, error *err)
{
    attack_job j = {.options = o};
    const bool ok = read_gradient_attacks(o, recipe, &j.attacks, err) &&
                    check_fates_are_shown(o, err) &&
                    (is_leader() ? lead(&j, err)
                                 : open_models(&j, err) && work_for_leader(attack_rows, &j, err));
    input_close(&j.input);
    label_map_close(j.labels);
    models_close(&j.source);
    models_close(&j.models);
    array_free(&j.attacks);
    arena_free(&j.memory);
    return ok;
}
