/* The MLMD paper's Tables 1 to 7, with ours beside its figures. */
#include "base/numbers.h"
#include "cli/eval/trial.h"
#include "cli/reproduce/mlmd.h"

static const struct {
    naming naming;
    const char *detector;
    eval_id run;
    bool classifier; /* it is judged at one half, and any other at its best threshold */
} variants[VARIANT_COUNT] = {
    [FGWS] = {{"fgws", "FGWS"}, .detector = "fgws"},
    [WDR] = {{"wdr", "WDR"}, "wdr", .classifier = true},
    [MLMD] = {{"threshold", "MLMD"}, .detector = "mlmd"},
    [MLP_UNSORTED] = {{"mlp_unsorted", "MLP"}, "mlmd-mlp-unsorted", .classifier = true},
    [MLP_SORTED] = {{"mlp_sorted", "MLP, sorted"}, "mlmd-mlp", .classifier = true},
    [XGBOOST_UNSORTED] = {{"xgboost_unsorted", "XGBoost"},
                          "mlmd-xgboost-unsorted",
                          .classifier = true},
    [XGBOOST_SORTED] = {{"xgboost_sorted", "XGBoost, sorted"}, "mlmd-xgboost", .classifier = true},
    [WITH_BERT] = {{"mlm_bert", "With BERT"}, "mlmd", .run = EVAL_WITH_BERT},
    [WITH_ALBERT] = {{"mlm_albert", "With ALBERT"}, "mlmd", .run = EVAL_WITH_ALBERT},
    [WITH_ROBERTA] = {{"mlm_roberta", "With RoBERTa"}, .detector = "mlmd"},
    [MASK_ONLY] = {{"mask_only", "MLMD-M"}, .detector = "mlmd-m"},
    [FINE_TUNED] = {{"finetuned", "MLMD-F"}, "mlmd", .run = EVAL_FINE_TUNED},
};

typedef struct {
    int number;
    bool data_sets[DATA_SET_COUNT];
    const char *title;
    size_t column_count;
    variant_id columns[4]; /* without a figure in the first, a part of the table was not run */
} paper_table;

#define BASELINES       \
    3,                  \
    {                   \
        MLMD, WDR, FGWS \
    }
#define CLASSIFIERS                                                \
    4,                                                             \
    {                                                              \
        MLP_UNSORTED, MLP_SORTED, XGBOOST_UNSORTED, XGBOOST_SORTED \
    }

static const paper_table tables[] = {
    {1, {[AG_NEWS] = true, [IMDB] = true}, "MLMD and the baselines", BASELINES},
    {2, {[AG_NEWS] = true, [IMDB] = true}, "classifiers in place of the threshold", CLASSIFIERS},
    {3, {true, true, true}, "other masked LMs", 3, {WITH_BERT, WITH_ALBERT, WITH_ROBERTA}},
    {4, {[AG_NEWS] = true}, "masking without refilling", 2, {MASK_ONLY, MLMD}},
    {5, {[AG_NEWS] = true, [IMDB] = true}, "a fine-tuned masked LM", 2, {FINE_TUNED, MLMD}},
    {6, {[SST2] = true}, "MLMD and the baselines", BASELINES},
    {7, {[SST2] = true}, "classifiers in place of the threshold", CLASSIFIERS},
};

static const json *cell_of(const study *s, setting at, variant_id v)
{
    return mlmd_cell(subject_of(s, at.data_set, at.victim), variants[v].run, variants[v].detector,
                     at.attack);
}

static accuracy_and_f1 ours(const study *s, setting at, variant_id v)
{
    enum { FEWEST_PAIRS = 10 }; /* the best threshold for fewer is nearly always perfect */
    const json *cell = cell_of(s, at, v);
    const json *judged =
        !(figure_at(cell, "pairs") >= FEWEST_PAIRS)
            ? nullptr
            : json_get(cell, variants[v].classifier ? "at_threshold" : "in_sample");
    return (accuracy_and_f1){figure_at(judged, "accuracy"), figure_at(judged, "f1")};
}

static void put_beside(report *r, bool run, double own, double published)
{
    const char *first = !run ? "not run" : isnan(own) ? "too few" : report_format(r, "%.3f", own);
    if (isnan(published))
        report_cell(r, "%s", run ? first : "");
    else
        report_cell(r, "%s (%.3f)", first, published);
}

static void put_line(study *s, int table, setting at, variant_id v, accuracy_and_f1 published)
{
    const accuracy_and_f1 own = ours(s, at, v);
    page *p = row_begin(&s->output);
    put_integer(p, "table", (uint64_t)table);
    put_string(p, "dataset", mlmd_data_sets[at.data_set].name);
    put_string(p, "victim", mlmd_victims[at.victim].name);
    put_string(p, "attack", mlmd_attacks[at.attack].name);
    put_string(p, "variant", variants[v].naming.name);
    const size_t pairs = (size_t)json_integer(json_get(cell_of(s, at, v), "pairs"), 0);
    put_integer(p, "pairs", pairs);
    put_number(p, "accuracy", own.accuracy);
    put_interval(p, "accuracy_interval", interval_95(own.accuracy, 0, 2 * pairs));
    put_number(p, "held_out_accuracy", figure_at(cell_of(s, at, v), "accuracy"));
    put_number(p, "f1", own.f1);
    put_number(p, "published_accuracy", published.accuracy);
    put_number(p, "published_f1", published.f1);
    row_end(&s->output, &(models){});
}

static void put_row(study *s, const paper_table *t, setting at)
{
    report *r = &s->report;
    const json *first = cell_of(s, at, t->columns[0]);
    report_cell(r, "%s", mlmd_victims[at.victim].title);
    report_cell(r, "%s", mlmd_attacks[at.attack].title);
    report_figure(r, 0, figure_at(first, "pairs"));
    for (const variant_id *v = t->columns; v < t->columns + t->column_count; v++) {
        const accuracy_and_f1 own = ours(s, at, *v), published = mlmd_published(t->number, at, *v);
        put_beside(r, cell_of(s, at, *v), own.accuracy, published.accuracy);
        put_beside(r, cell_of(s, at, *v), own.f1, published.f1);
        if (s->output.json)
            put_line(s, t->number, at, *v, published);
    }
}

/* Those that we ran, and those that the paper prints unless the run is narrowed to others. */
static size_t list_rows(const study *s, const paper_table *t, data_set_id d, setting *rows,
                        bool *any_run)
{
    size_t count = 0;
    for (victim_id v = 0; v < VICTIM_COUNT; v++) {
        for (attack_id a = 0; a < ATTACK_COUNT; a++) {
            const setting at = {d, v, a};
            const bool run = cell_of(s, at, t->columns[0]);
            *any_run |= run;
            if ((run || !isnan(mlmd_published(t->number, at, t->columns[0]).accuracy)) &&
                study_wants(s, &flag_only_victim, mlmd_victims[v].name) &&
                study_wants(s, &flag_only_attack, mlmd_attacks[a].name))
                rows[count++] = at;
        }
    }
    return count;
}

static void put_table(study *s, const paper_table *t, data_set_id d)
{
    report *r = &s->report;
    setting rows[VICTIM_COUNT * ATTACK_COUNT];
    bool any_run = false;
    const size_t count = list_rows(s, t, d, rows, &any_run);
    report_heading(r, "Table %d, %s: %s", t->number, mlmd_data_sets[d].title, t->title);
    if (!any_run) {
        report_paragraph(r, "Not run.");
        return;
    }
    const char *heads = "Victim|Attack|Pairs";
    for (size_t i = 0; i < t->column_count; i++)
        heads = report_format(r, "%s|%s|F1", heads, variants[t->columns[i]].naming.title);
    report_table_begin(r, heads);
    for (size_t i = 0; i < count; i++)
        put_row(s, t, rows[i]);
    report_table_end(r);
}

bool mlmd_put_tables(study *s, error *err)
{
    report_heading(&s->report, "The paper's protocol");
    report_paragraph(
        &s->report, "Each detector has its accuracy and then its F1, with the paper's in brackets. "
                    "A threshold is the best for the very pairs of its cell. A classifier is cut "
                    "at one half, and learns from the victim's pairs in the other folds, of all "
                    "attacks.");
    for (const paper_table *t = tables; t < tables + COUNT_OF(tables); t++)
        for (data_set_id d = 0; d < DATA_SET_COUNT; d++)
            if (t->data_sets[d] && study_wants(s, &flag_only_data_set, mlmd_data_sets[d].name))
                put_table(s, t, d);
    return output_flush(&s->output, err);
}

/* ---- Means ---- */

typedef struct {
    double sum;
    size_t count;
} mean;

static void add(mean *m, double value)
{
    m->sum += isnan(value) ? 0 : value;
    m->count += !isnan(value);
}

static double value_of(mean m)
{
    return m.count > 0 ? m.sum / (double)m.count : NAN;
}

/* Over the cells in which the table prints it, with MiniLM in BERT's place. */
static void put_mean(study *s, const paper_table *t, data_set_id d, variant_id v)
{
    mean own = {}, held_out = {}, published = {}, alike = {};
    for (victim_id victim = 0; victim < VICTIM_COUNT; victim++) {
        for (attack_id a = 0; a < ATTACK_COUNT; a++) {
            const setting at = {d, victim, a}, like = {d, victim == MINILM ? BERT : victim, a};
            add(&published, mlmd_published(t->number, at, v).accuracy);
            if (isnan(mlmd_published(t->number, like, v).accuracy) ||
                isnan(ours(s, at, v).accuracy))
                continue;
            add(&alike, mlmd_published(t->number, like, v).accuracy);
            add(&own, ours(s, at, v).accuracy);
            add(&held_out, figure_at(cell_of(s, at, v), "accuracy"));
        }
    }
    if (own.count == 0)
        return;
    report *r = &s->report;
    report_cell(r, "%s", mlmd_data_sets[d].title);
    report_cell(r, "%s", variants[v].naming.title);
    report_cell(r, "%zu of %zu", own.count, published.count);
    report_figure(r, 3, value_of(own));
    report_figure(r, 3, value_of(alike));
    report_cell(r, "%+.3f", value_of(own) - value_of(alike));
    report_figure(r, 3, value_of(published));
    report_figure(r, 3, value_of(held_out));
}

void mlmd_put_means(study *s)
{
    report_heading(&s->report, "Mean accuracy under the paper's protocol");
    report_table_begin(
        &s->report,
        "Data set|Detector|Cells run|Ours|Paper, those cells|Difference|Paper, all|Ours, held out");
    for (data_set_id d = 0; d < DATA_SET_COUNT; d++) {
        bool shown[VARIANT_COUNT] = {};
        for (size_t pass = 0; pass < 2; pass++) /* the baselines' tables first */
            for (const paper_table *t = tables; t < tables + COUNT_OF(tables); t++)
                for (size_t i = 0; i < t->column_count; i++) {
                    const variant_id v = t->columns[i];
                    if (!t->data_sets[d] || shown[v] || (pass == 0 && t->columns[0] != MLMD))
                        continue;
                    shown[v] = true;
                    put_mean(s, t, d, v);
                }
    }
    report_table_end(&s->report);
}
