#include "cli/eval/account.h"

#include "base/numbers.h"
#include "cli/eval/charts.h"

enum { EXAMPLES = 6 };

typedef struct {
    report *r;
    const eval_corpus *c;
    const trial *first, *end;
} account;

static const char *name_of(const trial *t)
{
    return t->choice.method->name;
}

static void put_estimate(report *r, double value, interval range)
{
    report_estimate(r, 3, value, range.low, range.high);
}

static void put_figures(report *r, const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        report_figure(r, 3, values[i]);
}

#define FIGURES(r, ...) \
    put_figures(r, (double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double))

/* ---- The pairs together ---- */

static void put_ranking(const account *a)
{
    report_heading(a->r, "Ranking");
    report_table_begin(a->r, "Detector|AUROC|Caught at 1% false positives|At 5%|CPU s a text");
    for (const trial *t = a->first; t < a->end; t++) {
        const evaluation *e = &t->all.evaluation;
        report_cell(a->r, "%s", name_of(t));
        put_estimate(a->r, e->auroc, e->auroc_interval);
        FIGURES(a->r, e->tpr_at_1_fpr, e->tpr_at_5_fpr);
        report_figure(a->r, 5, seconds_per_text(t, a->c));
    }
    report_table_end(a->r);
}

static void put_held_out(const account *a)
{
    report_heading(a->r, "Held out");
    report_paragraph(a->r,
                     "Each of %d folds is judged by a threshold or a classifier from the others. "
                     "The %zu clean texts are a sample of all the originals, unfiltered.",
                     EVAL_FOLDS, a->c->clean.count);
    report_table_begin(a->r, "Detector|Accuracy|F1|Clean texts flagged|Attacks repaired");
    for (const trial *t = a->first; t < a->end; t++) {
        const evaluation *e = &t->all.evaluation;
        report_cell(a->r, "%s", name_of(t));
        put_estimate(a->r, e->held_out.accuracy, e->held_out.accuracy_interval);
        FIGURES(a->r, e->held_out.f1);
        put_estimate(a->r, e->held_out.clean_fpr, e->held_out.clean_fpr_interval);
        FIGURES(a->r, e->held_out.repair_accuracy);
    }
    report_table_end(a->r);
}

static void put_in_sample(const account *a)
{
    report_heading(a->r, "The paper's protocol");
    report_paragraph(a->r, "In sample: each figure at the best threshold for these very pairs.");
    report_table_begin(a->r, "Detector|Accuracy|Its threshold|F1|Its threshold|Attacks repaired");
    for (const trial *t = a->first; t < a->end; t++) {
        const evaluation *e = &t->all.evaluation;
        report_cell(a->r, "%s", name_of(t));
        FIGURES(a->r, e->in_sample.accuracy, e->in_sample.accuracy_threshold, e->in_sample.f1,
                e->in_sample.f1_threshold, t->all.in_sample.repair_accuracy);
    }
    report_table_end(a->r);
}

static void put_deployed(const account *a)
{
    bool begun = false;
    for (const trial *t = a->first; t < a->end; t++) {
        const operating_point *p = &t->all.at_threshold;
        if (isnan(p->threshold) || t->learns)
            continue;
        if (!begun) {
            report_heading(a->r, "As deployed");
            report_table_begin(a->r, "Detector|Threshold|Accuracy|F1|Attacks flagged|Repaired|"
                                     "Clean texts flagged");
        }
        begun = true;
        report_cell(a->r, "%s", name_of(t));
        FIGURES(a->r, p->threshold, p->accuracy, p->f1, p->tpr, p->repair_accuracy, p->clean_fpr);
    }
    if (begun)
        report_table_end(a->r);
}

static void put_leads(const account *a)
{
    if (a->end - a->first < 2)
        return;
    report_heading(a->r, "Less %s's figures, pair by pair", name_of(a->first));
    report_table_begin(a->r, "Detector|AUROC|Held-out accuracy");
    for (const trial *t = a->first + 1; t < a->end; t++) {
        const lead *l = &t->versus_first;
        report_cell(a->r, "%s", name_of(t));
        put_estimate(a->r, l->auroc.value, difference_interval(l->auroc));
        put_estimate(a->r, l->accuracy.value, difference_interval(l->accuracy));
    }
    report_table_end(a->r);
}

/* ---- Harder attacks ---- */

static void put_confident(const account *a)
{
    size_t pairs = 0;
    for (size_t i = 0; i < a->c->pairs.count; i++)
        pairs += a->c->pairs.items[i].confidence >= HIGH_CONFIDENCE;
    report_heading(a->r, "High-confidence attacks");
    report_paragraph(a->r, "In %zu pair%s the victim gives the wrong label %g or more%s", pairs,
                     plural(pairs), HIGH_CONFIDENCE,
                     pairs < EVAL_FOLDS
                         ? ": too few for figures. 'buckler attack --min-confidence' makes more."
                         : ". The threshold here flags 5% of the clean texts.");
    if (pairs < EVAL_FOLDS)
        return;
    report_table_begin(a->r, "Detector|AUROC|These attacks flagged|All attacks flagged");
    for (const trial *t = a->first; t < a->end; t++) {
        report_cell(a->r, "%s", name_of(t));
        put_estimate(a->r, t->confident.evaluation.auroc, t->confident.evaluation.auroc_interval);
        FIGURES(a->r, t->confident.at_5_fpr.tpr, t->all.at_5_fpr.tpr);
    }
    report_table_end(a->r);
}

static void put_share(report *r, size_t part, size_t whole)
{
    put_estimate(r, count_ratio(part, whole), interval_95(count_ratio(part, whole), 0, whole));
}

static void put_adaptive(const account *a)
{
    bool begun = false;
    for (const trial *t = a->first; t < a->end; t++) {
        const adaptive_outcome *o = &t->adaptive;
        if (!o->recipe)
            continue;
        if (!begun) {
            report_heading(a->r, "Adaptive attacks");
            report_paragraph(a->r,
                             "%s fools the victim on %zu of %zu originals. These are the shares "
                             "that also pass a threshold that flags 5%% of the clean texts.",
                             o->recipe, o->fooled, o->texts);
            report_table_begin(a->r,
                               "Detector|Unaware of it|Knowing it|Queries a text|Detector calls");
        }
        begun = true;
        report_cell(a->r, "%s", name_of(t));
        put_share(a->r, o->unnoticed, o->texts);
        put_share(a->r, o->evaded, o->texts);
        report_figure(a->r, 0, count_ratio(o->queries, o->texts));
        report_figure(a->r, 1, count_ratio(o->guard_queries, o->texts));
    }
    if (begun)
        report_table_end(a->r);
}

/* ---- Log by log ---- */

/* As set up on each other log, on average. */
static double transferred_to(const trial *t, size_t log, size_t logs)
{
    double sum = 0;
    size_t count = 0;
    for (size_t from = 0; t->transfer && from < logs; from++) {
        const double accuracy = t->transfer[from * logs + log];
        sum += from == log || isnan(accuracy) ? 0 : accuracy;
        count += from != log && !isnan(accuracy);
    }
    return sum * count_ratio(1, count);
}

static void put_logs(const account *a)
{
    const size_t logs = a->c->logs.count;
    for (size_t i = 0; logs > 1 && i < logs; i++) {
        const log_summary *log = &a->c->logs.items[i];
        report_heading(a->r, "%s: %zu pair%s", basename(log->name), log->pairs, plural(log->pairs));
        report_table_begin(a->r, "Detector|AUROC|Accuracy in sample|Set up on this log|On another");
        for (const trial *t = a->first; log->pairs > 0 && t < a->end; t++) {
            const evaluation *e = &t->by_log[i].evaluation;
            report_cell(a->r, "%s", name_of(t));
            put_estimate(a->r, e->auroc, e->auroc_interval);
            FIGURES(a->r, e->in_sample.accuracy, t->transfer ? t->transfer[i * logs + i] : NAN,
                    transferred_to(t, i, logs));
        }
        report_table_end(a->r);
    }
}

/* ---- For the page alone ---- */

static void *room(const account *a, size_t count, size_t size)
{
    return arena_zalloc(&a->r->memory, count, size, &a->r->text.failure);
}

static void put_charts(const account *a)
{
    const size_t count = (size_t)(a->end - a->first), pairs = a->c->pairs.count;
    pair_scores *all = room(a, count, sizeof *all);
    chart_series *curves = room(a, count, sizeof *curves);
    double *scores = room(a, count, 2 * pairs * sizeof *scores);
    chart_point *points = room(a, count, MASK_RATE_STEPS * sizeof *points);
    size_t scored = 0, rated = 0;
    for (const trial *t = a->first; all && curves && scores && points && t < a->end; t++) {
        if (!t->scores)
            continue;
        all[scored++] = (pair_scores){name_of(t), scores, scores + pairs, pairs};
        for (size_t i = 0; i < pairs; i++) {
            scores[i] = t->scores[a->c->pairs.items[i].original].score;
            scores[pairs + i] = t->scores[a->c->pairs.items[i].perturbed].score;
        }
        scores += 2 * pairs;
        if (t->mask_rates)
            curves[rated++] = (chart_series){name_of(t), points, MASK_RATE_STEPS};
        for (const rate_point *p = t->mask_rates; p && p < t->mask_rates + MASK_RATE_STEPS; p++)
            *points++ = (chart_point){p->rate, p->accuracy, p->lowest, p->highest};
    }
    chart_roc(a->r, "roc", "ROC", all, scored);
    chart_mask_rates(a->r, curves, rated);
    for (size_t i = 0; i < scored; i++)
        chart_scores(a->r, report_format(a->r, "scores-%s", all[i].name),
                     report_format(a->r, "Scores of %s", all[i].name), all[i]);
}

/* Evenly spaced, so that each log has its share. */
static void put_examples(const account *a)
{
    const eval_corpus *c = a->c;
    const size_t count = a->first->scores ? min_size(EXAMPLES, c->pairs.count) : 0;
    for (size_t i = 0; i < count; i++) {
        const fooling_pair *p = &c->pairs.items[i * c->pairs.count / count];
        report_example(
            a->r,
            report_format(a->r, "%s, row %zu: %s scores %.3f, and then %.3f",
                          basename(c->logs.items[p->log].name), p->row, name_of(a->first),
                          a->first->scores[p->original].score,
                          a->first->scores[p->perturbed].score),
            text_set_shown(&c->chosen, p->original, &a->r->memory, &a->r->text.failure),
            text_set_shown(&c->chosen, p->perturbed, &a->r->memory, &a->r->text.failure));
    }
}

void account_for_trials(report *r, const eval_corpus *c, const trial *trials, size_t count)
{
    const account a = {r, c, trials, trials + count};
    const size_t attacks = corpus_totals(c).attacks;
    report_paragraph(
        r, "%zu of %zu successful attack%s fool this victim%s", c->pairs.count, attacks,
        plural(attacks),
        c->pairs.count == 0
            ? ", so there are no figures."
            : ". Intervals are at 95%, and a dash stands where the pairs are too few.");
    if (c->pairs.count == 0)
        return;
    put_ranking(&a);
    put_charts(&a);
    put_held_out(&a);
    put_in_sample(&a);
    put_deployed(&a);
    put_leads(&a);
    put_confident(&a);
    put_adaptive(&a);
    put_logs(&a);
    put_examples(&a);
}
