#include <unistd.h>

#include "cli/cluster/dealer.h"
#include "cli/cluster/ranks.h"
#include "cli/cluster/roll_call.h"
#include "cli/destination.h"
#include "cli/eval/account.h"
#include "cli/eval/rounds.h"
#include "cli/flags.h"
#include "cli/lessons.h"
#include "cli/resume.h"
#include "cli/terminal.h"

static const flag flag_detectors = {
    .name = "detector",
    .argument = "NAMES",
    .help = "the methods to evaluate, between commas, or all; by default the guard's, or mlmd",
};
static const flag flag_scores = {
    .name = "scores",
    .argument = "FILE",
    .help = "also write one JSON document with the figures, every score, and what produced them",
};

typedef struct {
    hearing hearing;
    ARRAY(trial) trials;
    output output;
    report report;
    shard shard;
} eval_job;

/* ---- Before the long part ---- */

static bool check_files(const options *o, error *err)
{
    if (!option_given(o, &flag_logs))
        return FAIL(err, ERROR_USAGE, "expected an attack log: --input LOG");
    const char *path;
    for (size_t i = 0; (path = option_nth(o, &flag_logs, i)); i++)
        if (strcmp(path, "-") != 0 && access(path, R_OK) != 0)
            return FAIL_ERRNO(err, path);
    if ((path = option_text(o, &flag_training_set)) && access(path, R_OK) != 0)
        return FAIL_ERRNO(err, path);
    const char *scores = option_text(o, &flag_scores);
    return check_apart(o, &flag_scores, FLAGS(&flag_output, &flag_guard), err) &&
           (!scores || check_destination(o, scores, err)) && report_check_destination(o, err);
}

static bool check_shard(eval_job *j, error *err)
{
    const options *o = j->hearing.options;
    if (option_given(o, &flag_shard) && !option_given(o, &flag_answer_cache))
        return FAIL(err, ERROR_USAGE, "a shard of eval fills the cache, so it needs --cache FILE");
    return read_shard(o, &j->shard, err) &&
           refuse_with_shard(
               o, FLAGS(&flag_json, &flag_output, &flag_scores, &flag_report, &flag_plots),
               "the figures come from a last run without it", err);
}

static bool add_trial(eval_job *j, const char *method, error *err)
{
    const options *o = j->hearing.options;
    trial t = {};
    return read_detector_choice(o, method, &t.choice, err) &&
           check_training_set(o, t.choice.method, err) && array_push(&j->trials, t, err);
}

/* Those that need a training set are among all only if there is one. */
static bool add_all_trials(eval_job *j, error *err)
{
    const bool trained = option_given(j->hearing.options, &flag_training_set);
    const buckler_method *m;
    for (size_t i = 0; (m = buckler_method_at(i)); i++) {
        if ((m->needs_training || m->calibrates_itself) && !trained)
            note("%s is left out, as it needs --train", m->name);
        else if (!add_trial(j, m->name, err))
            return false;
    }
    return true;
}

static bool add_trials(eval_job *j, error *err)
{
    const char *names = option_text(j->hearing.options, &flag_detectors);
    if (!names)
        return add_trial(j, option_given(j->hearing.options, &flag_guard) ? nullptr : "mlmd", err);
    if (strcmp(names, "all") == 0)
        return add_all_trials(j, err);
    for (const char *rest = names;; rest++) {
        const str name = {rest, strcspn(rest, ",")};
        if (name.size == 0)
            return FAIL(err, ERROR_USAGE, "--detector is '%s', expected names between commas",
                        names);
        const char *method = arena_copy(&j->hearing.memory, name, err);
        if (!method || !add_trial(j, method, err))
            return false;
        rest += name.size;
        if (!*rest)
            return true;
    }
}

/* Opening each detector once finds a wrong guard or victim at once. */
static bool open_models(eval_job *j, error *err)
{
    hearing *h = &j->hearing;
    buckler_options runtime = runtime_options(h->options);
    if (!option_given(h->options, &flag_precision) && !option_given(h->options, &flag_guard))
        runtime.precision = BUCKLER_PRECISION_FP32;
    bool ok = open_cache(&h->models, is_leader() ? h->options : &(options){}, err);
    for (const trial *t = j->trials.items; ok && t < j->trials.items + j->trials.count; t++)
        ok = open_models_for(&h->models, h->options, t->choice.method, runtime, err) &&
             choose_detector(&h->models, t->choice.options, err);
    return ok &&
           ranks_compare_models(h->options, &h->models,
                                FLAGS(&flag_guard, &flag_training_set, &flag_word_vectors), err);
}

/* ---- Trials ---- */

static bool run_trial(eval_job *j, trial *t, error *err)
{
    hearing *h = &j->hearing;
    const bool sharded = option_given(h->options, &flag_shard);
    if (!(sharded ? trial_fill_cache(h, t, j->shard, err) : trial_score(h, t, err)))
        return false;
    dismiss_ranks();
    if (!sharded && !(trial_measure(h, t, j->trials.items, err) && study_transfer(h, t, err) &&
                      study_adaptive(h, t, err) && study_mask_rates(h, t, err)))
        return false;
    dismiss_ranks();
    if (!j->output.json)
        return true;
    put_trial_json(row_begin(&j->output), t, &h->corpus);
    row_end(&j->output, &h->models);
    return output_flush(&j->output, err);
}

static bool follow_trials(eval_job *j, error *err)
{
    hearing *h = &j->hearing;
    bool ok = add_trials(j, err) && open_models(j, err);
    for (size_t i = 0; ok && i < j->trials.count; i++)
        ok = trial_prepare(h, &j->trials.items[i], err) && follow_rounds(h, err) &&
             follow_adaptive(h, err);
    return ok;
}

static bool write_scores(const eval_job *j, const char *path, error *err)
{
    const hearing *h = &j->hearing;
    page p = {};
    put_open(&p, nullptr, '{');
    put_run(&p, h->options, &h->models);
    put_open(&p, "detectors", '[');
    for (size_t i = 0; i < j->trials.count; i++) {
        put_open(&p, nullptr, '{');
        put_trial_json(&p, &j->trials.items[i], &h->corpus);
        put_trial_scores(&p, &j->trials.items[i], &h->corpus);
        put_close(&p, '}');
    }
    put_close(&p, ']');
    put_close(&p, '}');
    put(&p, "\n");
    const bool ok = page_check(&p, err) && write_result(h->options, path, buffer_str(&p.text), err);
    page_free(&p);
    return ok;
}

static bool give_account(eval_job *j, bool to_stdout, error *err)
{
    const options *o = j->hearing.options;
    status_clear();
    report_begin(&j->report, o, "Detection of adversarial texts");
    account_for_trials(&j->report, &j->hearing.corpus, j->trials.items, j->trials.count);
    page run = {};
    if (report_is_wanted(o)) {
        put_run(&run, o, &j->hearing.models);
        report_origin(&j->report, &run);
    }
    page_free(&run);
    return (!option_given(o, &flag_scores) || write_scores(j, option_text(o, &flag_scores), err)) &&
           report_save(&j->report, err) &&
           (!to_stdout || page_write(&j->report.text, STDOUT_FILENO, "standard output", err));
}

static bool lead_trials(eval_job *j, error *err)
{
    hearing *h = &j->hearing;
    const options *o = h->options;
    bool ok = check_files(o, err) && check_shard(j, err) && add_trials(j, err) &&
              check_adaptive(o, err) && output_restart(&j->output, o, err) && open_models(j, err) &&
              corpus_read(&h->corpus, o, &flag_logs, option_text(o, &flag_unchecked_side),
                          &h->models, err);
    if (ok && h->corpus.pairs.count == 0)
        warning("no pair fools this victim, so there is nothing to detect");
    for (size_t i = 0; ok && i < j->trials.count; i++)
        ok = run_trial(j, &j->trials.items[i], err);
    const bool stdout_is_free = !j->output.json || output_is_file(&j->output);
    if (!output_close(&j->output, ok, err))
        return false;
    if (!option_given(o, &flag_shard))
        return give_account(j, stdout_is_free, err);
    note("this shard's answers are in %s: once all have ended, run the same without --shard",
         option_text(o, &flag_answer_cache));
    return true;
}

static bool run(const options *o, error *err)
{
    eval_job j = {.hearing = {o, .seed = option_integer(o, &flag_seed)}};
    hearing *h = &j.hearing;
    const bool ok = is_leader() ? lead_trials(&j, err) : follow_trials(&j, err);
    report_free(&j.report);
    array_free(&j.trials);
    corpus_free(&h->corpus);
    models_close(&h->models);
    arena_free(&h->memory);
    return ok;
}

const command eval_command = {
    .name = "eval",
    .summary = "measure detectors on attack logs (also started as mlmd_eval)",
    .description =
        "Keeps the attacks that fool this victim: it gets the original right and the perturbed "
        "text wrong. Scores both texts of each such pair, and a sample of all the originals. "
        "Detectors share the fills and the victim's answers.\n\n"
        "Accuracy and F1 are given twice: held out, and in sample, which is the MLMD paper's "
        "protocol and a best case. Everything runs in fp32 unless --precision or a guard says "
        "otherwise.\n\n"
        "'mlmd_eval --reproduce' is 'buckler reproduce mlmd'.",
    .example = "--input sst2-bert-pwws.csv.gz --limit 100 --report report.html",
    .groups = GROUPS(
        OWN_FLAGS(&flag_victim, &flag_label, &flag_detectors, &flag_threshold, &flag_guard,
                  &flag_training_set, &flag_word_vectors, &flag_answer_cache),
        (&(const flag_group){"Input", FLAGS(&flag_logs, &flag_encoding, &flag_skip_lines,
                                            &flag_pair_limit, &flag_limit_each, &flag_max_words,
                                            &flag_label_map, &flag_unchecked_side)}),
        &masking_flags, &adaptive_study_flags,
        (&(const flag_group){"Output", FLAGS(&flag_json, &flag_output, &flag_scores, &flag_report,
                                             &flag_plots, &flag_force)}),
        &runtime_flags, &shard_flags),
    .run = run,
    .shares_work = true,
};
