/* The account of the fast detector: beside its rivals, at its own threshold, and on clean texts. */
#include "base/numbers.h"
#include "cli/eval/trial.h"
#include "cli/reproduce/mlmd.h"
#include "io/file.h"

/* Each writes a subject's rows of one table. */
typedef void row_writer(study *s, const subject *who, eval_id run);

static void put_table(study *s, const char *heads, row_writer *put_rows, eval_id run)
{
    report_table_begin(&s->report, heads);
    for (data_set_id d = 0; d < DATA_SET_COUNT; d++)
        for (victim_id v = 0; v < VICTIM_COUNT; v++)
            put_rows(s, subject_of(s, d, v), run);
    report_table_end(&s->report);
}

static void put_subject(report *r, const subject *who, const char *remark)
{
    report_cell(r, "%s, %s%s", mlmd_data_sets[who->data_set].title, mlmd_victims[who->victim].title,
                remark);
}

static const json *trial_of_fast(const subject *who, eval_id run)
{
    const json *t = mlmd_trial(who, GUARDED(run), "fast");
    return figure_at(t, "pairs") > 0 ? t : nullptr;
}

/* ---- Beside the other detectors ---- */

static eval_sample sample_of(report *r, const json *t)
{
    const json *pairs = json_get(t, "pair_scores");
    const size_t count = pairs ? pairs->count : 0;
    scored_pair *scores = arena_alloc(&r->memory, count, sizeof *scores, &r->text.failure);
    for (size_t i = 0; scores && i < count; i++) {
        const json *pair = json_at(pairs, i);
        scores[i] =
            (scored_pair){(uint64_t)json_integer(json_get(pair, "origin"), 0),
                          figure_at(pair, "original"), .perturbed = figure_at(pair, "perturbed")};
    }
    return (eval_sample){scores, .pair_count = scores ? count : 0};
}

static difference lead_in_auroc(report *r, const json *fast, const json *rival)
{
    const eval_sample ours = sample_of(r, fast), theirs = sample_of(r, rival);
    bool same = ours.pair_count == theirs.pair_count;
    for (size_t i = 0; same && i < ours.pair_count; i++)
        same = ours.pairs[i].origin == theirs.pairs[i].origin;
    lead found;
    return same && evaluate_lead(&ours, &theirs, 0, &found, &r->text.failure)
               ? found.auroc
               : (difference){NAN, NAN};
}

static const json *best_baseline(const subject *who, eval_id run)
{
    const json *best = nullptr;
    JSON_EACH (t, json_get(who->results[run], "detectors"))
        if (!str_starts_with(str_of(json_string(json_get(t, "detector"), "")), "mlmd") &&
            figure_at(t, "auroc") > fmax(figure_at(best, "auroc"), 0))
            best = t;
    return best;
}

static void put_json(study *s, const subject *who, eval_id run, const json *rival, difference ahead)
{
    const json *fast = trial_of_fast(who, run);
    page *p = row_begin(&s->output);
    put_string(p, "dataset", mlmd_data_sets[who->data_set].name);
    put_string(p, "victim", mlmd_victims[who->victim].name);
    put_string(p, "attacks",
               run == EVAL_MAIN        ? "usual"
               : run == EVAL_CONFIDENT ? "confident"
                                       : "logs");
    put_number(p, "pairs", figure_at(fast, "pairs"));
    put_number(p, "auroc", figure_at(fast, "auroc"));
    put_string(p, "rival", json_string(json_get(rival, "detector"), ""));
    put_number(p, "rival_auroc", figure_at(rival, "auroc"));
    put_interval(p, "lead_interval", difference_interval(ahead));
    row_end(&s->output, &(models){});
}

static void put_rivals(study *s, const subject *who, eval_id run)
{
    report *r = &s->report;
    const json *fast = trial_of_fast(who, run);
    const json *rivals[] = {mlmd_trial(who, run, "mlmd"), best_baseline(who, run)};
    if (!fast)
        return;
    put_subject(r, who, "");
    report_figure(r, 0, figure_at(fast, "pairs"));
    report_estimate(r, 3, figure_at(fast, "auroc"), figure_at(fast, "auroc_interval.0"),
                    figure_at(fast, "auroc_interval.1"));
    for (size_t i = 0; i < COUNT_OF(rivals); i++) {
        const difference ahead = lead_in_auroc(r, fast, rivals[i]);
        report_figure(r, 3, figure_at(rivals[i], "auroc"));
        put_difference(r, ahead);
        if (rivals[i] && s->output.json)
            put_json(s, who, run, rivals[i], ahead);
    }
    report_cell(r, "%s", json_string(json_get(rivals[1], "detector"), "-"));
}

static void put_by_attack(study *s, const subject *who, eval_id run)
{
    report *r = &s->report;
    if (!trial_of_fast(who, run))
        return;
    put_subject(r, who, "");
    for (attack_id a = 0; a < ATTACK_COUNT; a++) {
        report_figure(r, 3, figure_at(mlmd_cell(who, GUARDED(run), "fast", a), "auroc"));
        report_figure(r, 3, figure_at(mlmd_cell(who, run, "mlmd", a), "auroc"));
    }
}

static void put_verdicts(study *s, const subject *who, eval_id run)
{
    report *r = &s->report;
    const json *fast = trial_of_fast(who, run), *mlmd = mlmd_trial(who, run, "mlmd");
    if (!fast)
        return;
    const double flagged = figure_at(fast, "at_threshold.tpr");
    put_subject(r, who, "");
    report_figure(r, 3, 1 - figure_at(fast, "accuracy"));
    report_figure(r, 3, 1 - figure_at(mlmd, "accuracy"));
    report_figure(r, 3, figure_at(fast, "at_5_clean_fpr.tpr"));
    report_figure(r, 3, figure_at(mlmd, "at_5_clean_fpr.tpr"));
    report_figure(r, 3, flagged);
    report_figure(r, 3, figure_at(fast, "at_threshold.repair_accuracy") / flagged);
}

/* ---- False alarms ---- */

typedef struct {
    size_t words, row;
    bool flagged;
} verdict;

typedef ARRAY(verdict) verdict_array;

static int by_length(const void *left, const void *right)
{
    const verdict *a = left, *b = right;
    return a->words != b->words ? (a->words > b->words ? 1 : -1) : (a->row > b->row ? 1 : -1);
}

/* The shortest text first. There are none for a step that is not done. */
static verdict_array read_verdicts(const step *check, error *err)
{
    verdict_array all = {};
    arena scratch = {};
    str contents = {};
    bool ok = check && check->state == STEP_DONE && file_map(check->path, &contents, err);
    for (str rest = contents; ok && rest.size > 0; arena_reset(&scratch)) {
        const json *line = json_take_line(&rest, check->path, &scratch, err);
        const verdict v = {(size_t)json_integer(json_get(line, "checked_words"), 0), all.count,
                           json_bool(json_get(line, "adversarial"), false)};
        ok = line && array_push(&all, v, err);
    }
    if (all.count > 0)
        qsort(all.items, all.count, sizeof *all.items, by_length);
    arena_free(&scratch);
    file_unmap(&contents);
    return all;
}

static double share_flagged(verdict_array all, size_t first, size_t end)
{
    size_t flagged = 0;
    for (size_t i = first; i < end; i++)
        flagged += all.items[i].flagged;
    return count_ratio(flagged, end - first);
}

static void put_flagged(report *r, verdict_array all)
{
    const double share = share_flagged(all, 0, all.count);
    const interval range = interval_95(share, 0, all.count);
    report_estimate(r, 3, share, range.low, range.high);
}

static void put_alarm_row(report *r, const subject *who, const char *remark, const step *clean,
                          const step *with_typos)
{
    verdict_array all = read_verdicts(clean, &r->text.failure),
                  mistyped = read_verdicts(with_typos, &r->text.failure);
    if (all.count >= 3) {
        put_subject(r, who, remark);
        report_cell(r, "%zu", all.count);
        put_flagged(r, all);
        for (size_t third = 0; third < 3; third++) {
            const size_t first = all.count * third / 3, end = all.count * (third + 1) / 3;
            report_cell(r, "%.3f, %zu to %zu words", share_flagged(all, first, end),
                        all.items[first].words, all.items[end - 1].words);
        }
        put_flagged(r, mistyped);
    }
    array_free(&all);
    array_free(&mistyped);
}

static void put_alarms(study *s, const subject *who, eval_id)
{
    put_alarm_row(&s->report, who, "", who->checks[CHECK_CLEAN], who->checks[CHECK_TYPOS]);
    put_alarm_row(&s->report, who, ", whole reviews", who->checks[CHECK_WHOLE_REVIEWS], nullptr);
}

/* ---- The whole ---- */

#define RIVAL_HEADS "Victim|Pairs|fast|MLMD|Lead|Best baseline|Lead|Which"

static bool give_account(study *s, error *err)
{
    report *r = &s->report;
    if (!mlmd_read_results(s, err))
        return false;
    report_paragraph(r,
                     "The victims and attacks are those of the %s profile of mlmd. Each guard is "
                     "calibrated to 5%% on clean texts that were not attacked, and has seen no "
                     "attack. Intervals are at 95%%, and a lead is taken pair by pair.",
                     s->quick ? "quick" : "paper");
    mlmd_put_obstacles(s);
    report_heading(r, "AUROC against the paper's four attacks");
    put_table(s, RIVAL_HEADS, put_rivals, EVAL_MAIN);
    put_table(s, "Victim|PWWS|MLMD|TextFooler|MLMD|TextBugger|MLMD|DeepWordBug|MLMD", put_by_attack,
              EVAL_MAIN);
    report_heading(r, "Verdicts on those pairs");
    report_paragraph(r,
                     "Errors are at a held-out best threshold, and attacks are caught at one that "
                     "flags 5%% of the run's clean texts. The last two columns are at the guard's "
                     "own. With two classes, a flagged attack is always repaired.");
    put_table(s, "Victim|Errors|MLMD|Caught|MLMD|Flagged|Of those, repaired", put_verdicts,
              EVAL_MAIN);
    report_heading(r, "AUROC against attacks that go on to a confidence of 0.9");
    put_table(s, RIVAL_HEADS, put_rivals, EVAL_CONFIDENT);
    report_heading(r, "AUROC against TextAttack's own attacks on other victims that fool ours too");
    put_table(s, RIVAL_HEADS, put_rivals, EVAL_REAL_LOGS);
    report_heading(r, "The share of unseen, unfiltered clean texts that are flagged");
    put_table(s, "Victim|Texts|All|Shortest third|Middle third|Longest third|With typos",
              put_alarms, EVAL_MAIN);
    mlmd_put_adaptive(s);
    return !s->output.json || output_flush(&s->output, err);
}

const paper fast_paper = {
    .name = "fast",
    .title = "The fast detector, measured",
    .data_sets = MLMD_DATA_SETS,
    .victims = "bert|minilm|lstm",
    .attacks = MLMD_ATTACKS,
    .make_plan = fast_make_plan,
    .give_account = give_account,
};
