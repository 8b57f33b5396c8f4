/* The account of the MLMD paper: the victims and the charts. */
#include "cli/reproduce/mlmd.h"

#include "cli/eval/charts.h"
#include "cli/eval/trial.h"
#include "io/attack_log.h"

const naming mlmd_data_sets[] = {{"sst2", "SST-2"}, {"ag_news", "AG News"}, {"imdb", "IMDB"}};
const naming mlmd_victims[] = {{"bert", "BERT"},
                               {"albert", "ALBERT"},
                               {"minilm", "MiniLM"},
                               {"cnn", "Word-CNN"},
                               {"lstm", "LSTM"}};
const naming mlmd_attacks[] = {{"pwws", "PWWS"},
                               {"textfooler", "TextFooler"},
                               {"textbugger", "TextBugger"},
                               {"deepwordbug", "DeepWordBug"}};

/* ---- The setting ---- */

void mlmd_put_obstacles(study *s)
{
    const mlmd_state *state = s->state;
    for (data_set_id d = 0; d < DATA_SET_COUNT; d++)
        if (state->obstacles[d])
            report_paragraph(&s->report, "%s is not run: %s.", mlmd_data_sets[d].title,
                             state->obstacles[d]);
}

static void put_profile(study *s)
{
    report *r = &s->report;
    if (s->quick)
        report_paragraph(
            r,
            "This is the quick profile. Every victim is trained here, and an encoder for one epoch "
            "on part of the training set. On AG News and IMDB, MiniLM stands in for BERT and "
            "ALBERT. Unless --limit says otherwise, a cell has 100 pairs and not 500, and on IMDB "
            "50. Reviews have up to 128 "
            "words. Fills, and an encoder's answers about edited texts, are in int8, and its "
            "labels in fp32. Each variant runs on one data set, and MLMD-F's masked LM is "
            "fine-tuned briefly.");
    const mlmd_state *state = s->state;
    report_paragraph(
        r,
        "The attacks are Buckler's, and MiniLM stands in for their sentence encoder. %s"
        "Intervals are at 95%%.",
        state->has_vectors ? ""
                           : "A table of 8 neighbours stands in for the counter-fitted vectors. ");
    mlmd_put_obstacles(s);
}

static void put_victim(report *r, const subject *who)
{
    report_cell(r, "%s", mlmd_data_sets[who->data_set].title);
    report_cell(r, "%s", mlmd_victims[who->victim].title);
    report_cell(r, "%s", who->source);
    const json *longest = nullptr;
    for (attack_id a = 0; a < ATTACK_COUNT; a++) {
        const json *log = mlmd_cell(who, EVAL_MAIN, "mlmd", a);
        if (log && !(figure_at(longest, "rows") >= figure_at(log, "rows")))
            longest = log;
    }
    if (longest)
        report_cell(r, "%.3f of %.0f", figure_at(longest, "victim_accuracy"),
                    figure_at(longest, "rows"));
    else
        report_cell(r, "not run");
    for (attack_id a = 0; a < ATTACK_COUNT; a++) {
        const json *log = mlmd_cell(who, EVAL_MAIN, "mlmd", a);
        const double attacked = figure_at(log, "rows") * figure_at(log, "victim_accuracy");
        report_figure(r, 2, attacked > 0 ? figure_at(log, "attacks") / attacked : NAN);
    }
}

static void put_victims(study *s)
{
    report_heading(&s->report, "The victims, and how often each attack succeeds");
    report_table_begin(&s->report,
                       "Data set|Victim|Source|Accuracy|PWWS|TextFooler|TextBugger|DeepWordBug");
    for (data_set_id d = 0; d < DATA_SET_COUNT; d++)
        for (victim_id v = 0; v < VICTIM_COUNT; v++)
            if (subject_of(s, d, v)->source)
                put_victim(&s->report, subject_of(s, d, v));
    report_table_end(&s->report);
}

/* ---- Charts and examples ---- */

static pair_scores scores_of(report *r, const subject *who, const char *detector)
{
    const json *pairs = json_get(mlmd_trial(who, EVAL_MAIN, detector), "pair_scores");
    const size_t count = pairs ? pairs->count : 0;
    double *scores = arena_alloc(&r->memory, count, 2 * sizeof *scores, &r->text.failure);
    for (size_t i = 0; scores && i < count; i++) {
        scores[i] = json_number(json_get(json_at(pairs, i), "original"), 1);
        scores[count + i] = json_number(json_get(json_at(pairs, i), "perturbed"), 1);
    }
    return scores ? (pair_scores){detector, scores, scores + count, count}
                  : (pair_scores){.name = detector};
}

static void put_score_charts(report *r, const subject *who)
{
    const naming set = mlmd_data_sets[who->data_set], victim = mlmd_victims[who->victim];
    chart_scores(r, report_format(r, "scores-%s-%s", set.name, victim.name),
                 report_format(r, "MLMD's scores: %s, %s", set.title, victim.title),
                 scores_of(r, who, "mlmd"));
    const pair_scores all[] = {scores_of(r, who, "mlmd"),     scores_of(r, who, "max-prob"),
                               scores_of(r, who, "wdr"),      scores_of(r, who, "fgws"),
                               scores_of(r, who, "gradmask"), scores_of(r, who, "rde")};
    chart_roc(r, report_format(r, "roc-%s-%s", set.name, victim.name),
              report_format(r, "ROC: %s, %s", set.title, victim.title), all,
              sizeof all / sizeof *all);
}

static void put_mask_rates(study *s, const subject *const *subjects, size_t count)
{
    chart_point points[DATA_SET_COUNT][MASK_RATE_STEPS];
    chart_series curves[DATA_SET_COUNT];
    for (size_t i = 0; i < count; i++) {
        const json *rates = json_get(mlmd_trial(subjects[i], EVAL_MAIN, "mlmd"), "mask_rates");
        curves[i] = (chart_series){report_format(&s->report, "%s, %s",
                                                 mlmd_data_sets[subjects[i]->data_set].title,
                                                 mlmd_victims[subjects[i]->victim].title),
                                   points[i], 0};
        for (const json *r;
             curves[i].count < MASK_RATE_STEPS && (r = json_at(rates, curves[i].count));)
            points[i][curves[i].count++] =
                (chart_point){figure_at(r, "rate"), figure_at(r, "accuracy"),
                              figure_at(r, "accuracy_range.0"), figure_at(r, "accuracy_range.1")};
    }
    chart_mask_rates(&s->report, curves, count);
}

/* The first success. */
static bool put_example(report *r, const subject *who, attack_id a, error *err)
{
    if (!who->attacks[a] || who->attacks[a]->state != STEP_DONE)
        return true;
    attack_log *log;
    if (!attack_log_open(who->attacks[a]->path, (file_form){}, &log, err))
        return false;
    const attack_result *result;
    bool ok;
    do
        ok = attack_log_next(log, &result, err);
    while (ok && result && result->outcome != ATTACK_SUCCEEDED);
    if (ok && result)
        report_example(r,
                       report_format(r, "%s against %s, on %s", mlmd_attacks[a].title,
                                     mlmd_victims[who->victim].title,
                                     mlmd_data_sets[who->data_set].title),
                       result->original, result->perturbed);
    attack_log_close(log);
    return ok;
}

/* Of each data set's largest victim. */
static bool put_pictures(study *s, error *err)
{
    const subject *shown[DATA_SET_COUNT];
    size_t count = 0;
    for (data_set_id d = 0; d < DATA_SET_COUNT; d++) {
        victim_id v = 0;
        while (v < VICTIM_COUNT && !subject_of(s, d, v)->results[EVAL_MAIN])
            v++;
        if (v < VICTIM_COUNT)
            put_score_charts(&s->report, shown[count++] = subject_of(s, d, v));
    }
    put_mask_rates(s, shown, count);
    for (attack_id a = 0; count > 0 && a < ATTACK_COUNT; a++)
        if (!put_example(&s->report, shown[a % count], a, err))
            return false;
    return true;
}

static bool give_account(study *s, error *err)
{
    if (!mlmd_read_results(s, err))
        return false;
    put_profile(s);
    put_victims(s);
    if (!put_pictures(s, err) || !mlmd_put_tables(s, err))
        return false;
    mlmd_put_means(s);
    mlmd_put_findings(s);
    mlmd_put_verdict(s);
    return true;
}

const paper mlmd_paper = {
    .name = "mlmd",
    .title = "MLMD (Zhang et al., 2023), reproduced",
    .data_sets = MLMD_DATA_SETS,
    .victims = "bert|albert|minilm|cnn|lstm",
    .attacks = MLMD_ATTACKS,
    .make_plan = mlmd_make_plan,
    .give_account = give_account,
};
