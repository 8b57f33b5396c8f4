/* What the MLMD paper leaves out: held-out figures, stronger baselines and harder attacks. */
#include "base/numbers.h"
#include "cli/reproduce/mlmd.h"

static const char *const detectors[] = {"mlmd", "mlmd-mlp", "mlmd-xgboost", "mlmd-m", "wdr",
                                        "fgws", "max-prob", "gradmask",     "rde"};

/* One detector's trials on a data set's victims. */
typedef struct {
    const json *trials[VICTIM_COUNT];
    size_t count;
} panel;

static panel panel_of(const study *s, data_set_id d, eval_id run, const char *detector)
{
    panel p = {};
    for (victim_id v = 0; v < VICTIM_COUNT; v++) {
        const json *t = mlmd_trial(subject_of(s, d, v), run, detector);
        if (figure_at(t, "pairs") > 0)
            p.trials[p.count++] = t;
    }
    return p;
}

/* NAN unless every victim has it. */
static double mean_at(const panel *p, const char *path)
{
    double sum = 0;
    for (size_t i = 0; i < p->count; i++)
        sum += figure_at(p->trials[i], path);
    return sum * count_ratio(1, p->count);
}

/* The victims share their originals, so the mean of their intervals is the safe one. */
static void put_estimate(report *r, const panel *p, const char *key)
{
    report_estimate(r, 3, mean_at(p, key), mean_at(p, report_format(r, "%s_interval.0", key)),
                    mean_at(p, report_format(r, "%s_interval.1", key)));
}

/* Accuracy on one attack as set up on the same, or else on another. */
static double mean_transfer(const panel *p, bool same)
{
    double sum = 0;
    size_t count = 0;
    for (size_t i = 0; i < p->count; i++) {
        const json *logs = json_get(p->trials[i], "logs");
        JSON_EACH (from, logs) {
            const json *row = json_get(from, "transfer");
            JSON_EACH (to, row) {
                const bool counts = (to - row->items == from - logs->items) == same;
                sum += counts ? json_number(to, NAN) : 0;
                count += counts;
            }
        }
    }
    return sum * count_ratio(1, count);
}

static void put_ranking_row(report *r, const panel *p)
{
    put_estimate(r, p, "auroc");
    report_figure(r, 3, mean_at(p, "tpr_at_1_fpr"));
    report_figure(r, 3, mean_at(p, "tpr_at_5_fpr"));
    put_estimate(r, p, "accuracy");
}

static void put_main_row(report *r, const panel *p)
{
    put_ranking_row(r, p);
    report_figure(r, 3, mean_at(p, "clean_fpr"));
    report_figure(r, 3, mean_at(p, "repair_accuracy"));
    report_figure(r, 3, mean_transfer(p, true));
    report_figure(r, 3, mean_transfer(p, false));
    report_figure(r, 4, mean_at(p, "seconds_per_text"));
}

static void put_harder_row(report *r, const panel *p)
{
    put_ranking_row(r, p);
    report_figure(r, 3, mean_at(p, "at_5_clean_fpr.tpr"));
}

#define RANKING_HEADS "Detector|AUROC|At 1% FP|At 5% FP|Accuracy|"

static void put_panels(study *s, eval_id run, const char *title)
{
    report *r = &s->report;
    for (data_set_id d = 0; d < DATA_SET_COUNT; d++) {
        const panel first = panel_of(s, d, run, "mlmd");
        if (first.count == 0)
            continue;
        report_heading(r, "%s, %s: %.0f pairs, over %zu victim%s", mlmd_data_sets[d].title, title,
                       mean_at(&first, "pairs") * (double)first.count, first.count,
                       plural(first.count));
        report_table_begin(r, run == EVAL_MAIN ? RANKING_HEADS "Clean flagged|Repaired|Same attack|"
                                                               "Another attack|CPU s a text"
                                               : RANKING_HEADS "Caught at 5% of clean texts");
        for (size_t i = 0; i < COUNT_OF(detectors); i++) {
            const panel p = panel_of(s, d, run, detectors[i]);
            if (p.count < first.count)
                continue;
            report_cell(r, "%s", detectors[i]);
            (run == EVAL_MAIN ? put_main_row : put_harder_row)(r, &p);
        }
        report_table_end(r);
    }
}

static void put_adaptive_row(report *r, const subject *who, const json *t)
{
    const json *outcome = json_get(t, "adaptive");
    const double texts = figure_at(outcome, "texts");
    if (!(texts > 0))
        return;
    report_cell(r, "%s, %s", mlmd_data_sets[who->data_set].title, mlmd_victims[who->victim].title);
    report_cell(r, "%s", json_string(json_get(outcome, "recipe"), ""));
    report_cell(r, "%s", json_string(json_get(t, "detector"), ""));
    report_figure(r, 0, texts);
    report_figure(r, 2, figure_at(outcome, "fooled") / texts);
    for (int knowing = 0; knowing < 2; knowing++) {
        const double share = figure_at(outcome, knowing ? "evaded" : "unnoticed") / texts;
        const interval range = interval_95(share, 0, (size_t)texts);
        report_estimate(r, 2, share, range.low, range.high);
    }
    report_figure(r, 0, figure_at(outcome, "queries") / texts);
    report_figure(r, 1, figure_at(outcome, "guard_queries") / texts);
}

void mlmd_put_adaptive(study *s)
{
    static const eval_id runs[] = {GUARDED(EVAL_ADAPTIVE), EVAL_ADAPTIVE,
                                   GUARDED(EVAL_ADAPTIVE_BAE), EVAL_ADAPTIVE_BAE};
    report *r = &s->report;
    report_heading(r, "Adaptive attacks: the share of texts that fool the victim, and pass a "
                      "threshold that flags 5%% of clean texts");
    report_table_begin(
        r, "Victim|Attack|Detector|Texts that PWWS broke|No detector|Unaware of it|Knowing it|"
           "Queries a text|Detector calls");
    for (data_set_id d = 0; d < DATA_SET_COUNT; d++)
        for (victim_id v = 0; v < VICTIM_COUNT; v++)
            for (size_t i = 0; i < COUNT_OF(runs); i++)
                JSON_EACH (t, json_get(subject_of(s, d, v)->results[runs[i]], "detectors"))
                    put_adaptive_row(r, subject_of(s, d, v), t);
    report_table_end(r);
}

void mlmd_put_findings(study *s)
{
    report_heading(&s->report, "Held out");
    report_paragraph(&s->report,
                     "Means over the victims. Thresholds and classifiers come from other originals "
                     "than they are judged on. Clean texts are unfiltered. The last two accuracies "
                     "are for a detector that is set up on one attack.");
    put_panels(s, EVAL_MAIN, "all attacks");
    put_panels(s, EVAL_CONFIDENT, "attacks that go on to a confidence of 0.9");
    put_panels(s, EVAL_REAL_LOGS, "TextAttack's own attacks on other victims that fool ours too");
    mlmd_put_adaptive(s);
}

/* ---- MLMD against maximum probability ---- */

static difference lead_of_mlmd(const panel *p, const char *figure, report *r)
{
    return (difference){-mean_at(p, report_format(r, "versus_first.%s", figure)),
                        mean_at(p, report_format(r, "versus_first.%s_standard_error", figure))};
}

static const char *winner(difference d)
{
    const interval range = difference_interval(d);
    return isnan(range.low) ? "too few pairs"
           : range.low > 0  ? "MLMD"
           : range.high < 0 ? "maximum probability"
                            : "neither";
}

void put_difference(report *r, difference d)
{
    report_estimate(r, 3, d.value, difference_interval(d).low, difference_interval(d).high);
}

/* The mean lead in AUROC over the data sets with enough pairs, which are independent. */
typedef struct {
    difference auroc;
    const char *data_sets;
} mean_lead;

static mean_lead put_leads(study *s, eval_id run, const char *attacks)
{
    report *r = &s->report;
    double sum = 0, variance = 0;
    size_t count = 0;
    const char *counted = "";
    for (data_set_id d = 0; d < DATA_SET_COUNT; d++) {
        const panel p = panel_of(s, d, run, "max-prob");
        if (p.count == 0)
            continue;
        const difference auroc = lead_of_mlmd(&p, "auroc", r);
        report_cell(r, "%s", attacks);
        report_cell(r, "%s", mlmd_data_sets[d].title);
        put_difference(r, auroc);
        put_difference(r, lead_of_mlmd(&p, "accuracy", r));
        report_cell(r, "%s", winner(auroc));
        if (isnan(difference_interval(auroc).low))
            continue;
        sum += auroc.value;
        variance += auroc.standard_error * auroc.standard_error;
        counted = report_format(r, "%s%s%s", counted, count++ ? ", " : "", mlmd_data_sets[d].title);
    }
    const double share = count_ratio(1, count);
    return (mean_lead){{sum * share, sqrt(variance) * share}, counted};
}

static void put_answer(report *r, const char *attacks, mean_lead found)
{
    const interval range = difference_interval(found.auroc);
    if (!isnan(range.low))
        report_paragraph(r, "On %s (%s): %s. Its AUROC differs by %+.3f (%+.3f to %+.3f).", attacks,
                         found.data_sets,
                         range.low > 0    ? "yes"
                         : range.high < 0 ? "no, it does worse"
                                          : "not clearly",
                         found.auroc.value, range.low, range.high);
}

void mlmd_put_verdict(study *s)
{
    report *r = &s->report;
    report_heading(r, "Does MLMD beat maximum probability?");
    report_table_begin(r,
                       "Attacks|Data set|MLMD's lead in AUROC|In held-out accuracy|Better AUROC");
    const mean_lead usual = put_leads(s, EVAL_MAIN, "The paper's");
    const mean_lead confident = put_leads(s, EVAL_CONFIDENT, "High-confidence");
    const mean_lead real = put_leads(s, EVAL_REAL_LOGS, "TextAttack's logs");
    report_table_end(r);
    put_answer(r, "the paper's attacks", usual);
    put_answer(r, "high-confidence attacks", confident);
    put_answer(r, "TextAttack's own logs", real);
    if (isnan(usual.auroc.value))
        report_paragraph(r, "Too little has run to tell.");
    else if (!plan_is_finished(&s->plan))
        report_paragraph(r, "The run is not finished, so this may change.");
}
