#include "cli/attack_accuracy.h"

#include "base/numbers.h"
#include "cli/flags.h"
#include "cli/report/report.h"
#include "cli/terminal.h"

const flag flag_transfer_from = {
    .name = "transfer-from",
    .argument = "MODEL",
    .help = "follow the gradients of this other model, and let the victim only judge",
};
const flag flag_fates = {
    .name = "fates",
    .kind = FLAG_SWITCH,
    .help = "with --json or --output, also list what became of each row",
};

/* One line of the table. */
typedef struct {
    const buckler_gradient_attack *attack;
    tally clean, attacked;
    size_t flat, not_finite;
    size_t first_not_finite; /* its row's number */
} result;

static result count_fates(const gradient_run *g, size_t index)
{
    const size_t rows = g->input.rows.count;
    result r = {&g->attacks.items[index], {rows, 0}, .attacked = {rows, 0}};
    for (size_t i = 0; i < rows; i++) {
        const buckler_fate fate = g->fates[index * rows + i];
        r.clean.correct += fate != BUCKLER_FATE_MISCLASSIFIED && fate != BUCKLER_FATE_UNANSWERED;
        r.attacked.correct += fate == BUCKLER_FATE_ROBUST || fate == BUCKLER_FATE_FLAT;
        r.flat += fate == BUCKLER_FATE_FLAT;
        if ((fate == BUCKLER_FATE_NOT_FINITE || fate == BUCKLER_FATE_UNANSWERED) &&
            r.not_finite++ == 0)
            r.first_not_finite = g->input.rows.items[i].number;
    }
    return r;
}

static void put_accuracy_json(page *p, const char *key, const char *interval_key, tally t)
{
    const interval range = tally_interval(t);
    put_number(p, key, tally_accuracy(t));
    put_open(p, interval_key, '[');
    put_number(p, nullptr, range.low);
    put_number(p, nullptr, range.high);
    put_close(p, ']');
}

static void put_fates(page *p, const gradient_run *g, const result *r)
{
    static const char *const names[] = {
        [BUCKLER_FATE_ROBUST] = "robust",
        [BUCKLER_FATE_FLAT] = "zero_gradient",
        [BUCKLER_FATE_FOOLED] = "fooled",
        [BUCKLER_FATE_NOT_FINITE] = "not_finite",
        [BUCKLER_FATE_MISCLASSIFIED] = "misclassified",
        [BUCKLER_FATE_UNANSWERED] = "not_finite",
    };
    const size_t rows = g->input.rows.count, index = (size_t)(r->attack - g->attacks.items);
    put_open(p, "fates", '[');
    for (size_t i = 0; i < rows; i++)
        put_string(p, nullptr, names[g->fates[index * rows + i]]);
    put_close(p, ']');
}

static void put_json(page *p, const gradient_run *g, const result *r)
{
    put_string(p, "recipe", r->attack->recipe);
    put_string(p, "norm", r->attack->norm);
    put_number(p, "epsilon", r->attack->epsilon);
    put_integer(p, "steps", r->attack->steps);
    put_number(p, "step_size", r->attack->step_size);
    put_number(p, "momentum", r->attack->momentum);
    put_integer(p, "restarts", r->attack->restarts);
    put_open(p, "losses", '[');
    put_string(p, nullptr, "ce");
    if (g->second_loss)
        put_string(p, nullptr, g->second_loss);
    put_close(p, ']');
    put_string(p, "transfer_from", option_text(g->options, &flag_transfer_from));
    put_integer(p, "rows", r->clean.labelled);
    put_integer(p, "clean_correct", r->clean.correct);
    put_accuracy_json(p, "clean_accuracy", "clean_interval", r->clean);
    put_integer(p, "correct", r->attacked.correct);
    put_accuracy_json(p, "accuracy", "accuracy_interval", r->attacked);
    put_integer(p, "zero_gradient", r->flat);
    put_integer(p, "not_finite", r->not_finite);
    if (option_given(g->options, &flag_fates))
        put_fates(p, g, r);
}

static void put_accuracy(page *p, tally t)
{
    const interval range = tally_interval(t);
    put(p, "  %7.2f%%  %8zu", 100 * tally_accuracy(t), t.correct);
    if (range.low <= range.high)
        put(p, "  %.2f to %.2f", 100 * range.low, 100 * range.high);
}

static void put_setting(page *p, const gradient_run *g)
{
    const buckler_gradient_attack *a = g->attacks.items;
    const size_t rows = g->input.rows.count;
    put(p, "%s in %s, %zu step%s", a->recipe, a->norm, a->steps, plural(a->steps));
    if (a->restarts > 1)
        put(p, ", %zu restarts", a->restarts);
    if (option_given(g->options, &flag_transfer_from)) {
        put(p, ", from ");
        put_safe(p, str_of(option_text(g->options, &flag_transfer_from)));
    }
    put(p, ", on ce%s%s: %zu row%s in %.1f s", g->second_loss ? " and on " : "",
        g->second_loss ?: "", rows, plural(rows), g->seconds);
}

static void put_heading(page *p, const gradient_run *g, const result *r)
{
    put_setting(p, g);
    put(p, "\n\n");
    put_cell(p, STYLE_BOLD, "epsilon     accuracy   correct  95% interval", 0);
    put(p, "\n%-10s", "clean");
    put_accuracy(p, r->clean);
    put(p, "\n");
}

static void warn_of_doubts(const gradient_run *g, const result *r)
{
    const char *name = input_name(&g->input);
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

/* A fate does not tell which wrong answer a row got, so the victim is asked again about the
 * misclassified among each label's first rows. It is for a warning, so failures are left out. */
static void sample_answers(const gradient_run *g, usual_answers *usual)
{
    enum { ROWS_PER_LABEL = 32 };
    const batch b = input_batch(&g->input);
    for (size_t i = 0; i < b.count; i++) {
        const int truth = b.rows[i].label;
        if (truth >= MOST_WATCHED_LABELS || usual->of[truth].rows == ROWS_PER_LABEL ||
            g->fates[i] == BUCKLER_FATE_UNANSWERED)
            continue;
        buckler_prediction answer = {.label = truth};
        if (g->fates[i] != BUCKLER_FATE_MISCLASSIFIED ||
            buckler_predict(g->models.victim, &b.texts[i], 1, &answer, nullptr, nullptr, nullptr) ==
                BUCKLER_OK)
            usual_answers_add(usual, truth, answer.label);
    }
}

static void warn_of_labels(const gradient_run *g, tally clean)
{
    usual_answers usual = {};
    if (buckler_victim_describe(g->models.victim)->labels > 2) /* of two, the accuracy tells all */
        sample_answers(g, &usual);
    warn_of_label_order(clean, &usual, g->models.victim, input_name(&g->input));
}

bool show_accuracies(const gradient_run *g, output *out, error *err)
{
    for (size_t i = 0; i < g->attacks.count; i++) {
        const result r = count_fates(g, i);
        page *p = row_begin(out);
        if (out->json) {
            put_json(p, g, &r);
        } else {
            if (i == 0)
                put_heading(p, g, &r);
            put(p, "%-10.4g", r.attack->epsilon);
            put_accuracy(p, r.attacked);
        }
        row_end(out, &g->models);
        warn_of_doubts(g, &r);
        if (i == 0)
            warn_of_labels(g, r.clean);
    }
    return output_flush(out, err);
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

static void report_curve(report *r, const gradient_run *g)
{
    chart_point *curve =
        arena_alloc(&r->memory, g->attacks.count + 1, sizeof *curve, &r->text.failure);
    if (!curve)
        return;
    size_t flat = 0, not_finite = 0;
    report_table_begin(r, "Epsilon|Accuracy (95% interval)|Correct");
    curve[0] = report_accuracy(r, 0, count_fates(g, 0).clean);
    for (size_t i = 0; i < g->attacks.count; i++) {
        const result line = count_fates(g, i);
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

    qsort(curve, g->attacks.count + 1, sizeof *curve, by_epsilon);
    report_lines(r,
                 (chart_frame){"epsilon", "Accuracy under attack", "epsilon",
                               "share of rows, with 95% intervals", 0, 1},
                 &(chart_series){g->attacks.items->recipe, curve, g->attacks.count + 1}, 1);
}

bool write_accuracy_report(const gradient_run *g, error *err)
{
    if (!report_is_wanted(g->options))
        return true;
    page setting = {}, run = {};
    put_setting(&setting, g);
    put_run(&run, g->options, &g->models);
    report r;
    report_begin(&r, g->options, "Gradient attack");
    report_paragraph(&r, "%s under %s.", option_text(g->options, &flag_victim),
                     buffer_str(&setting.text).data);
    report_curve(&r, g);
    report_origin(&r, &run);
    const bool ok = page_check(&setting, err) && report_save(&r, err);
    report_free(&r);
    page_free(&setting);
    page_free(&run);
    return ok;
}
