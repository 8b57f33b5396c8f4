/* The paper's tables with our figures in them, and their charts. */
#include <math.h>

#include "base/numbers.h"
#include "cli/reproduce/contrastive_account.h"

enum { MOST_POINTS = DATA_SET_COUNT, MOST_SERIES = LOSS_COUNT };

/* A chart in the making. */
typedef struct {
    chart_point points[MOST_SERIES][MOST_POINTS];
    chart_series series[MOST_SERIES];
    size_t count;
} chart;

static void add_series(chart *c, const char *name)
{
    c->series[c->count] = (chart_series){name, c->points[c->count], 0};
    c->count++;
}

/* To the latest series. */
static void add_point(chart *c, double x, estimate e)
{
    if (!isnan(e.mean))
        c->points[c->count - 1][c->series[c->count - 1].count++] =
            (chart_point){x, e.mean, e.low, e.high};
}

static chart_frame accuracy_frame(const char *name, const char *title, const char *x_label)
{
    return (chart_frame){name, title, x_label, "Accuracy, %", 0, 100};
}

/* Accuracy on the checked rows, from no attack through each strength that has been run. */
static void add_curve(report *r, chart *c, const data_set *d, training t, attack_kind attack)
{
    enum { STRONGEST = 255 };
    add_series(c, training_title(r, t));
    add_point(c, 0, accuracy_on(find_setting(d, t, CLEAN), d->checked_rows));
    for (unsigned strength = 1; strength <= STRONGEST; strength++) {
        const setting *x = find_setting(d, t, (probe){attack, strength});
        add_point(c, strength, accuracy_on(x, d->checked_rows));
    }
    c->count -= c->series[c->count - 1].count < 2;
}

/* Two cells: ours and the paper's. */
static void accuracy_cells(report *r, const data_set *d, training t, probe p)
{
    estimate_cell(r, accuracy_of(find_setting(d, t, p)));
    report_figure(r, 1, published_accuracy(d, t, p));
}

static void gain_cells(report *r, const data_set *d, training t, probe p)
{
    const training rival = {LOSS_CE, t.adversarial};
    const estimate gain = gain_over_ce(d, find_setting(d, t, p));
    const double published = published_accuracy(d, t, p) - published_accuracy(d, rival, p);
    report_estimate(r, 1, gain.mean, gain.low, gain.high);
    report_figure(r, 1, t.loss == LOSS_CE ? NAN : published);
}

/* ---- Table I ---- */

static const probe table_one[] = {
    {ATTACK_NONE, 0},      {ATTACK_FGSM, WEAK},  {ATTACK_PGD, WEAK},
    {ATTACK_FGSM, STRONG}, {ATTACK_PGD, STRONG},
};

static void draw_table_one(report *r, const data_set *d, bool adversarial, const char *title)
{
    const char *kind = adversarial ? "adversarial" : "standard", *categories[COUNT_OF(table_one)];
    chart bars = {}, curves = {};
    for (size_t i = 0; i < COUNT_OF(table_one); i++)
        categories[i] = probe_title(r, d, table_one[i]);
    for (training t = {LOSS_CE, adversarial}; t.loss < LOSS_COUNT; t.loss++) {
        add_series(&bars, loss_names[t.loss]);
        for (size_t i = 0; i < COUNT_OF(table_one); i++)
            add_point(&bars, (double)i, accuracy_of(find_setting(d, t, table_one[i])));
        add_curve(r, &curves, d, t, ATTACK_PGD);
    }
    report_bars(r, accuracy_frame(report_format(r, "unsw-nb15-%s", kind), title, "Attack"),
                bars.series, bars.count, categories, COUNT_OF(categories));
    report_lines(r,
                 accuracy_frame(report_format(r, "unsw-nb15-%s-curve", kind), title,
                                "PGD's epsilon, in 255ths"),
                 curves.series, curves.count);
}

static void show_half_of_table_one(report *r, const data_set *d, bool adversarial)
{
    const char *title =
        report_format(r, "%s, with%s adversarial training", d->title, adversarial ? "" : "out");
    report_heading(r, "Table I: %s", title);
    report_table_begin(r, "Attack|Loss|Ours|Paper|Gain over ce|Paper|Rows|Seeds");
    for (const probe *p = table_one; p < table_one + COUNT_OF(table_one); p++)
        for (training t = {LOSS_CE, adversarial}; t.loss < LOSS_COUNT; t.loss++) {
            if (!has_setting(d, t, *p))
                continue;
            report_cell(r, "%s", probe_title(r, d, *p));
            report_cell(r, "%s", loss_names[t.loss]);
            accuracy_cells(r, d, t, *p);
            gain_cells(r, d, t, *p);
            size_cells(r, accuracy_of(find_setting(d, t, *p)));
        }
    report_table_end(r);
    draw_table_one(r, d, adversarial, title);
}

void show_table_one(report *r, const data_set *d)
{
    if (d->setting_count == 0)
        return;
    show_half_of_table_one(r, d, false);
    show_half_of_table_one(r, d, true);
    report_paragraph(r, "A model with centres is attacked through its own loss as well as through "
                        "cross-entropy. So under fgsm and pgd, center and marg-contr face two "
                        "tries and the others one. Under restarts, all face the same number.");
}

/* ---- Tables II to VI ---- */

/* Of the data sets in the run, those that it asks this of. Returns how many. */
static size_t sets_under(const data_set *sets, probe p, const data_set **chosen)
{
    size_t count = 0;
    for (const data_set *d = &sets[AG_NEWS]; d < sets + DATA_SET_COUNT; d++)
        if (has_setting(d, PLAIN_CE, p) || has_setting(d, PLAIN_CONTRASTIVE, p))
            chosen[count++] = d;
    return count;
}

static void draw_text_table(report *r, const data_set *const *sets, size_t count, probe p)
{
    const training both[] = {PLAIN_CE, PLAIN_CONTRASTIVE};
    const char *categories[DATA_SET_COUNT];
    chart bars = {};
    for (size_t i = 0; i < count; i++)
        categories[i] = sets[i]->title;
    for (size_t k = 0; k < COUNT_OF(both); k++) {
        add_series(&bars, loss_names[both[k].loss]);
        for (size_t i = 0; i < count; i++)
            add_point(&bars, (double)i, accuracy_of(find_setting(sets[i], both[k], p)));
    }
    if (bars.series[0].count + bars.series[1].count == 0)
        return;
    for (size_t k = 0; k < COUNT_OF(both); k++) {
        add_series(&bars, report_format(r, "%s in the paper", loss_names[both[k].loss]));
        for (size_t i = 0; i < count; i++)
            add_point(&bars, (double)i,
                      (estimate){.mean = published_accuracy(sets[i], both[k], p)});
    }
    const char *name = probe_title(r, sets[0], p);
    report_bars(r,
                accuracy_frame(report_format(r, "texts-%s", name),
                               report_format(r, "Texts: %s", name), "Data set"),
                bars.series, bars.count, categories, count);
}

static void show_text_table(report *r, const data_set *sets, probe p, const char *heading)
{
    const data_set *chosen[DATA_SET_COUNT];
    const size_t count = sets_under(sets, p, chosen);
    if (count == 0)
        return;
    report_heading(r, "%s", heading);
    report_table_begin(r, "Data set|ce|Paper|marg-contr|Paper|Gain|Paper|Rows|Seeds");
    for (size_t i = 0; i < count; i++) {
        const data_set *d = chosen[i];
        const estimate plain = accuracy_of(find_setting(d, PLAIN_CE, p));
        const estimate contrastive = accuracy_of(find_setting(d, PLAIN_CONTRASTIVE, p));
        report_cell(r, "%s", d->title);
        accuracy_cells(r, d, PLAIN_CE, p);
        accuracy_cells(r, d, PLAIN_CONTRASTIVE, p);
        gain_cells(r, d, PLAIN_CONTRASTIVE, p);
        size_cells(r, contrastive.seeds > 0 ? contrastive : plain);
    }
    report_table_end(r);
    if (p.attack == ATTACK_NONE)
        report_paragraph(r,
                         "Below, DeepWordBug replaces the %d characters that a scorer ranks first. "
                         "The paper's ce figures are from Gao et al. (2018), who trained their own "
                         "models, and its Random column is that of their word LSTM. With one seed, "
                         "an interval allows for the test rows but not for the luck of training.",
                         EDITS);
    draw_text_table(r, chosen, count, p);
}

static void draw_edit_curve(report *r, const data_set *d)
{
    chart curves = {};
    for (const setting *x = d->settings; x < d->settings + d->setting_count; x++)
        if (x->probe.attack == ATTACK_NONE)
            add_curve(r, &curves, d, x->training, ATTACK_REPLACE_ONE);
    report_lines(r, accuracy_frame("ag-news-curve", "AG News: replace-one", "Characters replaced"),
                 curves.series, curves.count);
}

void show_text_tables(report *r, const data_set *sets)
{
    static const char *const numbers[] = {"II", "II", "III", "IV", "V", "VI"};
    show_text_table(r, sets, CLEAN, "Texts, without an attack");
    for (attack_kind scorer = ATTACK_RANDOM; scorer <= ATTACK_COMBINED; scorer++) {
        const char *heading = report_format(r, "Table %s: the %s scorer",
                                            numbers[scorer - ATTACK_RANDOM], attack_names[scorer]);
        show_text_table(r, sets, (probe){scorer, EDITS}, heading);
        if (scorer == ATTACK_REPLACE_ONE)
            draw_edit_curve(r, &sets[AG_NEWS]);
    }
}
