#include <unistd.h>

#include "base/numbers.h"
#include "cli/cluster/ranks.h"
#include "cli/flags.h"
#include "cli/reproduce/study.h"
#include "cli/resume.h"
#include "cli/shard.h"
#include "cli/terminal.h"
#include "io/data_folder.h"

static const flag flag_profile = {
    .name = "profile",
    .kind = FLAG_CHOICE,
    .argument = "quick|paper",
    .help = "three to five hours on two cores, or the paper's full size",
    .fallback = "quick",
};
const flag flag_only_data_set = {
    .name = "dataset",
    .argument = "NAME",
    .help = "only this data set, such as ag_news. May be repeated, as may the next two",
    .repeatable = true,
};
const flag flag_only_victim = {
    .name = "victim",
    .argument = "NAME",
    .help = "only this victim, such as lstm; for marginal-contrastive, a loss",
    .repeatable = true,
};
const flag flag_only_attack = {
    .name = "attack",
    .argument = "NAME",
    .help = "only this attack, such as pwws",
    .repeatable = true,
};
const flag flag_rows = {
    .name = "limit",
    .kind = FLAG_INTEGER,
    .argument = "N",
    .help = "the pairs or test rows behind each figure, in place of the profile's",
    .least = 1,
    .most = MOST_ROWS,
};
const flag flag_real_logs = {
    .name = "logs",
    .argument = "FOLDER",
    .help =
        "for mlmd and fast: also evaluate TextAttack's own logs, named as in sst2-bert-pwws.csv",
};
static const flag flag_cache = {
    .name = "cache",
    .argument = "FOLDER",
    .help = "where victims, attacked texts and fills stay; by default in the user's cache",
};
static const flag flag_dry_run = {
    .name = "dry-run",
    .kind = FLAG_SWITCH,
    .help = "estimate the time, and print the commands that are left",
};
static const flag flag_so_far = {
    .name = "so-far",
    .kind = FLAG_SWITCH,
    .help = "run nothing, and show what is finished",
};

static const paper *const papers[] = {&mlmd_paper, &marginal_contrastive_paper, &fast_paper};

static const paper *find_paper(const options *o, error *err)
{
    for (size_t i = 0; o->operands.count == 1 && i < COUNT_OF(papers); i++)
        if (strcmp(o->operands.items[0], papers[i]->name) == 0)
            return papers[i];
    error_set(err, ERROR_USAGE, "expected one paper: %s", o->command->operands);
    return nullptr;
}

static bool check_narrowing(const options *o, const flag *only, const char *choices, error *err)
{
    const char *given;
    for (size_t i = 0; (given = option_nth(o, only, i)); i++)
        if (!is_choice(given, choices))
            return FAIL(err, ERROR_USAGE, "--%s is '%s', expected %s", only->name, given, choices);
    return true;
}

static bool make_plan(study *s, const paper *p, error *err)
{
    const options *o = s->options;
    s->plan.threads = option_nth(o, &flag_threads, 0);
    s->plan.isa = option_nth(o, &flag_isa, 0);
    s->plan.folder = option_text(o, &flag_cache) ?: cache_path(&s->plan.memory, "reproduce", err);
    return s->plan.folder && check_narrowing(o, &flag_only_data_set, p->data_sets, err) &&
           check_narrowing(o, &flag_only_victim, p->victims, err) &&
           check_narrowing(o, &flag_only_attack, p->attacks, err) && check_output(o, err) &&
           report_check_destination(o, err) && p->make_plan(s, err) &&
           (s->plan.steps.count > 0 || s->plan.failure.kind != ERROR_NONE ||
            FAIL(err, ERROR_INPUT,
                 "the profile has no setting that can run here with these flags"));
}

static bool give_account(study *s, const paper *p, error *err)
{
    report_begin(&s->report, s->options, p->title);
    bool ok = output_restart(&s->output, s->options, err) && p->give_account(s, err);
    const bool stdout_is_free = !s->output.json || output_is_file(&s->output);
    report_paragraph(&s->report,
                     "The finished steps took %.1f hours of processor time, apart from any that "
                     "was interrupted.",
                     plan_seconds_spent(&s->plan) / 3600);
    page run = {};
    put_run(&run, s->options, &(models){});
    report_origin(&s->report, &run);
    page_free(&run);
    ok = output_close(&s->output, ok, err) && report_save(&s->report, err);
    return ok &&
           (!stdout_is_free || page_write(&s->report.text, STDOUT_FILENO, "standard output", err));
}

static bool check_all_ran(const plan *p, error *err)
{
    size_t failed = 0;
    for (size_t i = 0; i < p->steps.count; i++)
        failed += p->steps.items[i]->state == STEP_FAILED;
    return failed == 0 ||
           FAIL(err, ERROR_IO, "%zu of %zu steps could not run; the same command tries them again",
                failed, p->steps.count);
}

static bool end_shard(const plan *p)
{
    note("this shard's results are in %s: once all have ended, run the same without --shard",
         p->folder);
    return true;
}

static bool run(const options *o, error *err)
{
    if (!is_leader())
        return plan_follow(err);
    study s = {
        .options = o,
        .quick = strcmp(option_text(o, &flag_profile), "quick") == 0,
        .only_looking = option_given(o, &flag_dry_run) || option_given(o, &flag_so_far),
        .seed = option_integer(o, &flag_seed),
    };
    const paper *p = find_paper(o, err);
    shard own;
    bool ok = p && read_shard(o, &own, err) &&
              refuse_with_shard(
                  o, FLAGS(&flag_so_far, &flag_json, &flag_output, &flag_report, &flag_plots),
                  "the tables come from a last run without it", err) &&
              make_plan(&s, p, err);
    if (ok)
        plan_narrow(&s.plan, own.index, own.count);
    ok = ok && plan_announce(&s.plan, err);
    if (option_given(o, &flag_dry_run))
        ok = ok && plan_print(&s.plan, err);
    else
        ok = ok && (option_given(o, &flag_so_far) || plan_run(&s.plan, err)) &&
             (option_given(o, &flag_shard) ? end_shard(&s.plan) : give_account(&s, p, err)) &&
             check_all_ran(&s.plan, err);
    report_free(&s.report);
    plan_free(&s.plan);
    return ok;
}

const command reproduce_command = {
    .name = "reproduce",
    .summary = "run a paper's experiments, and print ours beside its figures",
    .operands = "mlmd|marginal-contrastive|fast",
    .description =
        "Trains the victims, attacks them and measures, each step with one of Buckler's other "
        "commands. It first estimates the time. What is finished stays in the cache, and after an "
        "interruption the same command goes on from there.\n\n"
        "'fast' measures Buckler's own detector, on the victims and attacks of 'mlmd'.",
    .example = "mlmd --dataset sst2 --victim lstm --report mlmd.html",
    .groups =
        GROUPS(OWN_FLAGS(&flag_profile, &flag_only_data_set, &flag_only_victim, &flag_only_attack,
                         &flag_rows, &flag_real_logs, &flag_cache, &flag_dry_run, &flag_so_far),
               (&(const flag_group){"Output", FLAGS(&flag_json, &flag_output, &flag_report,
                                                    &flag_plots, &flag_force)}),
               (&(const flag_group){"Running", FLAGS(&flag_threads, &flag_isa, &flag_seed)}),
               &shard_flags),
    .run = run,
    .shares_work = true,
};
