#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "calibrate/guard.h"
#include "cli/eval_figures.h"
#include "cli/flags.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/terminal.h"
#include "io/file.h"

enum { LARGEST_BATCH = 16 };

static const flag flag_detectors = {
    .name = "detector",
    .argument = "NAMES",
    .help = "the methods to evaluate, between commas",
    .fallback = "mlmd",
};
static const flag flag_report = {
    .name = "report",
    .argument = "FILE",
    .help = "also write one JSON document with the figures, every score, and what produced them",
};

typedef struct {
    const options *options;
    output output;
    models models;
    eval_corpus corpus;
    ARRAY(trial) trials;
    arena memory;
} eval_job;

/* calibrate works in int8 by default and eval does not, so this mistake is an easy one. */
static bool check_guard_precision(const options *o, error *err)
{
    const char *path = option_text(o, &flag_guard);
    if (!path || option_given(o, &flag_precision))
        return true;
    guard_file guard;
    return guard_load(path, &guard, err) &&
           (strcmp(guard.precision, "fp32") == 0 ||
            FAIL(err, ERROR_USAGE,
                 "%s: the guard is for %s, and eval runs in fp32: add --precision %s", path,
                 guard.precision, guard.precision));
}

/* Whatever can be found wrong without a model. */
static bool check_files(const options *o, error *err)
{
    if (!option_given(o, &flag_logs))
        return FAIL(err, ERROR_USAGE, "expected an attack log: --input LOG");
    const char *path;
    for (size_t i = 0; (path = option_nth(o, &flag_logs, i)); i++)
        if (strcmp(path, "-") != 0 && access(path, R_OK) != 0)
            return FAIL_ERRNO(err, path);
    const char *report = option_text(o, &flag_report), *lines = option_text(o, &flag_output);
    if (report && lines && strcmp(report, lines) == 0)
        return FAIL(err, ERROR_USAGE, "--report and --output are both %s", report);
    return check_guard_precision(o, err) && (!report || check_destination(o, report, err));
}

static bool add_trial(eval_job *j, str method, error *err)
{
    if (method.size == 0)
        return FAIL(err, ERROR_USAGE, "--detector is '%s', expected names between commas",
                    option_text(j->options, &flag_detectors));
    trial t = {.detector = arena_copy(&j->memory, method, err)};
    buckler_detector_options choice;
    if (!t.detector || !detector_options(j->options, t.detector, &choice, err) ||
        !choose_detector(&j->models, &choice, err))
        return false;
    const buckler_detector_info *info = buckler_detector_describe(j->models.detector);
    snprintf(t.precision, sizeof t.precision, "%s", info->precision);
    t.threshold = info->has_threshold ? info->threshold : NAN;
    return array_push(&j->trials, t, err);
}

static bool open_models(eval_job *j, error *err)
{
    buckler_options runtime = runtime_options(j->options);
    if (runtime.precision == BUCKLER_PRECISION_DEFAULT)
        runtime.precision = BUCKLER_PRECISION_FP32;
    if (!open_victim_and_mlm(&j->models, j->options, &runtime, err))
        return false;
    for (const char *rest = option_text(j->options, &flag_detectors);; rest++) {
        const str method = {rest, strcspn(rest, ",")};
        if (!add_trial(j, method, err))
            return false;
        rest += method.size;
        if (!*rest)
            return true;
    }
}

/* A threshold that was calibrated on another kind of text is refused, as detect would refuse it. */
static bool check_threshold(eval_job *j, error *err)
{
    buckler_text text, fixed;
    const buckler_partners partners =
        corpus_texts(&j->corpus, j->corpus.chosen.texts.items, 1, &text, &fixed);
    buckler_error cause;
    return succeeded(buckler_detect_pairs(j->models.detector, &text, partners, 0, NULL, &cause),
                     &cause, err);
}

static bool score_texts(eval_job *j, trial *t, error *err)
{
    const buckler_text *chosen = j->corpus.chosen.texts.items;
    const size_t total = j->corpus.chosen.texts.count;

    /* At a threshold of 1, every text that a fill sways is flagged, and so gets a repaired label.
     */
    const buckler_detector_options eager = {t->detector, .has_threshold = true, .threshold = 1};
    if (!choose_detector(&j->models, &eager, err) ||
        !(t->scores = arena_alloc(&j->memory, total, sizeof *t->scores, err)))
        return false;

    progress scored = progress_start("texts");
    for (size_t done = 0, size = 1; done < total;) {
        const size_t count = min_size(size, total - done);
        const double started = clock_seconds();
        buckler_text texts[LARGEST_BATCH], fixed[LARGEST_BATCH];
        const buckler_partners partners =
            corpus_texts(&j->corpus, chosen + done, count, texts, fixed);
        buckler_verdict verdicts[LARGEST_BATCH];
        buckler_error cause;
        if (!succeeded(
                buckler_detect_pairs(j->models.detector, texts, partners, count, verdicts, &cause),
                &cause, err))
            return false;
        const double seconds = clock_seconds() - started;
        for (size_t i = 0; i < count; i++)
            t->scores[done++] = (text_score){verdicts[i].score, verdicts[i].repaired_label};
        buckler_verdicts_release(verdicts, count);
        t->seconds += seconds;
        size = next_batch_size(size, seconds, LARGEST_BATCH);
        progress_update(&scored, t->detector, done, total);
    }
    return true;
}

static bool run_trial(eval_job *j, trial *t, error *err)
{
    if (!score_texts(j, t, err) ||
        !trial_evaluate(t, &j->corpus, option_integer(j->options, &flag_seed), err))
        return false;
    page *p = row_begin(&j->output);
    if (!j->output.json && t != j->trials.items)
        put(p, "\n");
    (j->output.json ? put_trial_json : put_trial_readable)(p, t, &j->corpus);
    row_end(&j->output, &j->models);
    return output_flush(&j->output, err);
}

static void put_log(page *p, const log_summary *log)
{
    put_open(p, NULL, '{');
    put_string(p, "name", log->name);
    put_integer(p, "rows", log->rows);
    put_integer(p, "attacks", log->attacks);
    put_integer(p, "pairs", log->pairs);
    put_number(p, "victim_accuracy", tally_accuracy(log->originals));
    put_close(p, '}');
}

static bool write_report(const eval_job *j, const char *path, error *err)
{
    page p = {0};
    put_open(&p, NULL, '{');
    put_run(&p, j->options, &j->models);
    put_open(&p, "logs", '[');
    for (size_t i = 0; i < j->corpus.logs.count; i++)
        put_log(&p, &j->corpus.logs.items[i]);
    put_close(&p, ']');
    put_open(&p, "detectors", '[');
    for (size_t i = 0; i < j->trials.count; i++) {
        put_open(&p, NULL, '{');
        put_trial_json(&p, &j->trials.items[i], &j->corpus);
        put_trial_scores(&p, &j->trials.items[i], &j->corpus);
        put_close(&p, '}');
    }
    put_close(&p, ']');
    put_close(&p, '}');
    put(&p, "\n");
    const bool ok = page_check(&p, err) && check_destination(j->options, path, err) &&
                    file_write(path, buffer_str(&p.text), err);
    page_free(&p);
    return ok;
}

static bool run(const options *o, error *err)
{
    eval_job j = {.options = o};
    bool ok = check_files(o, err) && output_open(&j.output, o, err) && open_models(&j, err) &&
              corpus_read(&j.corpus, o, j.models.victim, err);
    if (ok && j.corpus.pairs.count == 0)
        warning("no pair fools this victim, so there is nothing to detect");
    else
        ok = ok && check_threshold(&j, err);
    for (size_t i = 0; ok && i < j.trials.count; i++)
        ok = run_trial(&j, &j.trials.items[i], err);
    ok = output_close(&j.output, ok, err);
    if (ok && option_given(o, &flag_report))
        ok = write_report(&j, option_text(o, &flag_report), err);

    arena_free(&j.memory);
    array_free(&j.trials);
    corpus_free(&j.corpus);
    models_close(&j.models);
    return ok;
}

const command eval_command = {
    .name = "eval",
    .summary = "measure detectors on attack logs (also started as mlmd_eval)",
    .description =
        "Keeps the attacks that fool this victim: it gets the original right and the perturbed "
        "text wrong. Scores both texts of each such pair, and a sample of all the originals.\n\n"
        "Accuracy and F1 are given twice: held out, and in sample, which is the MLMD paper's "
        "protocol and a best case. Everything runs in fp32 unless --precision says otherwise.",
    .example = "--input sst2-bert-pwws.csv.gz --limit 100 --report report.json",
    .groups = GROUPS(OWN_FLAGS(&flag_logs, &flag_pair_limit, &flag_label_map, &flag_report,
                               &flag_victim, &flag_label, &flag_mlm, &flag_detectors,
                               &flag_threshold, &flag_guard, &flag_unchecked_side),
                     &output_flags, &runtime_flags),
    .run = run,
};
