/* The account as a whole: its order, what was run, examples, and a JSON line for each setting. */
#include "cli/reproduce/contrastive_account.h"

#include <math.h>

#include "io/file.h"

/* ---- Words and cells ---- */

const char *training_title(report *r, training t)
{
    return report_format(r, "%s%s", loss_names[t.loss], t.adversarial ? ", adversarial" : "");
}

const char *probe_title(report *r, const data_set *d, probe p)
{
    if (p.attack == ATTACK_NONE)
        return "clean";
    return d->is_table ? report_format(r, "%s %u/255", attack_names[p.attack], p.strength)
                       : attack_names[p.attack];
}

/* Adding zero takes the sign off what rounds to zero. */
static double to_tenths(double value)
{
    return round(10 * value) / 10 + 0.0;
}

const char *estimate_text(report *r, estimate e)
{
    return report_format(r, "%.1f (%.1f to %.1f)", to_tenths(e.mean), to_tenths(e.low),
                         to_tenths(e.high));
}

void estimate_cell(report *r, estimate e)
{
    if (e.seeds > 0)
        report_estimate(r, 1, e.mean, e.low, e.high);
    else
        report_cell(r, "not run");
}

void size_cells(report *r, estimate e)
{
    report_figure(r, 0, e.seeds > 0 ? (double)e.rows : NAN);
    report_figure(r, 0, e.seeds > 0 ? (double)e.seeds : NAN);
}

/* ---- What was run ---- */

static void show_sizes(report *r, const data_set *sets)
{
    report_table_begin(r, "Data set|Training rows|Epochs|If adversarial|Test rows|For curves and "
                          "checks|Seeds|Largest class");
    for (const data_set *d = sets; d < sets + DATA_SET_COUNT; d++) {
        if (!d->labels)
            continue;
        report_cell(r, "%s", d->title);
        report_cell(r, "%zu", d->training_rows);
        report_cell(r, "%zu", d->epochs);
        report_figure(r, 0, d->seeds > 1 ? (double)d->adversarial_epochs : NAN);
        report_cell(r, "%zu", d->test_rows);
        report_figure(r, 0, d->seeds > 1 ? (double)d->checked_rows : NAN);
        report_cell(r, "%zu", d->seeds);
        report_figure(r, 1, d->chance);
    }
    report_table_end(r);
}

static void show_doubts(report *r, const data_set *d)
{
    if (d->obstacle)
        report_paragraph(r, "%s was not run: %s.", d->title, d->obstacle);
    for (const setting *x = d->settings; x < d->settings + d->setting_count; x++)
        if (x->probe.attack == ATTACK_NONE && is_at_chance(d, x->training))
            report_paragraph(r,
                             "On %s, a model trained with %s is not measurably better than always "
                             "naming the largest class. The answer leaves that training out.",
                             d->title, training_title(r, x->training));
}

static void show_method(study *s, const data_set *sets)
{
    report *r = &s->report;
    report_heading(r, "What was run");
    report_paragraph(
        r,
        "Every model is the small Char-CNN. Under one seed, all losses start from the same weights "
        "and see the same batches. The paper gives no margin, so it is 1, and was not tuned. "
        "Adversarial training is against PGD at %d/255 on UNSW-NB15, and against DeepWordBug's "
        "gradient scorer on AG News. The epoch is chosen on held-out training rows.",
        WEAK);
    if (s->quick)
        report_paragraph(r,
                         "This is the quick profile. The paper profile trains for 100 epochs on "
                         "whole training sets, and attacks whole test sets. Here both are random "
                         "samples, and training is short, so accuracies are not comparable with "
                         "the published ones. The gains between losses are the thing to compare.");
    show_sizes(r, sets);
    for (size_t i = 0; i < DATA_SET_COUNT; i++)
        show_doubts(r, &sets[i]);
}

/* ---- Examples ---- */

enum { MOST_EXAMPLES = 3 };

static str text_at(const json *line, const char *key)
{
    const json *value = json_get(line, key);
    return json_is(value, JSON_STRING) ? value->text : str_of("");
}

/* The first text that replace-one made marg-contr get wrong, if any. */
static bool show_example(report *r, const data_set *d, size_t *shown, error *err)
{
    const setting *clean = find_setting(d, PLAIN_CONTRASTIVE, CLEAN);
    const setting *x = find_setting(d, PLAIN_CONTRASTIVE, (probe){ATTACK_REPLACE_ONE, EDITS});
    if (!clean->correct[0] || !x->correct[0])
        return true;
    size_t row = 0;
    while (row < x->rows && (!clean->correct[0][row] || x->correct[0][row]))
        row++;
    if (row == x->rows)
        return true;
    str contents;
    if (!file_map(x->steps[0]->path, &contents, err))
        return false;

    str rest = contents;
    const json *line = json_take_line(&rest, x->steps[0]->path, &r->memory, err);
    while (line && row-- > 0)
        line = json_take_line(&rest, x->steps[0]->path, &r->memory, err);
    *shown += 1;
    if (line)
        report_example(
            r, report_format(r, "%s: a text on which replace-one fools marg-contr", d->title),
            text_at(line, "original_text"), text_at(line, "perturbed_text"));
    file_unmap(&contents);
    return line;
}

/* ---- JSON, in shares of 1 ---- */

static void put_estimate(page *p, const char *key, const char *interval_key, estimate e)
{
    put_number(p, key, e.mean / 100);
    if (isnan(e.low)) {
        put_null(p, interval_key);
        return;
    }
    put_open(p, interval_key, '[');
    put_number(p, nullptr, e.low / 100);
    put_number(p, nullptr, e.high / 100);
    put_close(p, ']');
}

static void put_setting(page *p, const data_set *d, const setting *x)
{
    const estimate ours = accuracy_of(x);
    put_string(p, "dataset", d->name);
    put_string(p, "training", x->training.adversarial ? "adversarial" : "standard");
    put_string(p, "loss", loss_names[x->training.loss]);
    put_string(p, "attack", attack_names[x->probe.attack]);
    put_number(p, "epsilon", x->probe.strength / (d->is_table ? 255.0 : 1));
    put_string(p, "status", ours.seeds == d->seeds ? "done" : ours.seeds ? "partial" : "not_run");
    put_string(p, "reason", d->obstacle);
    put_integer(p, "rows", ours.rows);
    put_integer(p, "seeds", ours.seeds);
    put_estimate(p, "accuracy", "interval", ours);
    put_open(p, "seed_accuracies", '[');
    for (size_t seed = 0; seed < d->seeds; seed++) {
        const setting one = only_seed(x, seed);
        put_number(p, nullptr, accuracy_of(&one).mean / 100);
    }
    put_close(p, ']');
    put_number(p, "published", round(10 * published_accuracy(d, x->training, x->probe)) / 1000);
    put_estimate(p, "gain", "gain_interval", gain_over_ce(d, x));
    put_bool(p, "at_chance", is_at_chance(d, x->training));
}

static void put_settings(output *out, const data_set *d)
{
    for (size_t i = 0; out->json && i < d->setting_count; i++) {
        put_setting(row_begin(out), d, &d->settings[i]);
        row_end(out, &(models){});
    }
}

bool give_contrastive_account(study *s, error *err)
{
    data_set *sets = s->state;
    for (size_t i = 0; i < DATA_SET_COUNT; i++) {
        if (!read_results(&sets[i], &s->plan.memory, err))
            return false;
        put_settings(&s->output, &sets[i]);
    }
    report *r = &s->report;
    report_paragraph(r, "\"A Deep Marginal-Contrastive Defense against Adversarial Attacks on 1D "
                        "Models\" claims that its loss, marg-contr, makes a Char-CNN more robust "
                        "than cross-entropy (ce) does. Accuracies are in per cent, gains in "
                        "points, and intervals at 95%%.");
    give_verdict(r, sets, plan_is_finished(&s->plan));
    check_masking(r, &sets[UNSW_NB15]);
    check_masking(r, &sets[AG_NEWS]);
    show_table_one(r, &sets[UNSW_NB15]);
    show_text_tables(r, sets);
    bool ok = true;
    for (size_t i = AG_NEWS, shown = 0; ok && i < DATA_SET_COUNT && shown < MOST_EXAMPLES; i++)
        ok = show_example(r, &sets[i], &shown, err);
    show_method(s, sets);
    return ok;
}
