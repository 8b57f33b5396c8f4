/* The steps that measure the fast detector: MLMD's, and then the same with a guard. */
#include "base/numbers.h"
#include "cli/reproduce/mlmd_plan.h"

enum { QUICK_TEXTS = 600, PAPER_TEXTS = 2000 }; /* to calibrate on, and as many to check */

static size_t clean_count(const draft *d)
{
    const size_t usual = d->study->quick ? QUICK_TEXTS : PAPER_TEXTS;
    return min_size(usual, 6 * d->texts->pairs * (d->texts->most_words > 0 ? 2 : 1));
}

static text_sample draw(const draft *d, const char *source, sample_limits limits)
{
    plan *p = &d->study->plan;
    text_sample texts = {.path = ""};
    limits.seed = d->study->seed;
    sample_texts(p, plan_format(p, "%s-clean", mlmd_data_sets[d->who->data_set].name), source,
                 limits, &texts, &p->failure);
    return texts;
}

/* The first rows of the attacks' shuffle, or of its like without a limit on words. */
static text_sample draw_unseen(const draft *d, size_t most_words, bool with_typos)
{
    return draw(d, d->texts->test_file,
                (sample_limits){clean_count(d), most_words, .with_typos = with_typos});
}

/* Texts that no attack has read, ours or the logs'. SST-2 has too few in its validation set, but
 * also a test set without labels. */
static text_sample draw_unattacked(const draft *d)
{
    const char *source = d->texts->test_file;
    sample_limits limits = {.words = d->texts->most_words,
                            .unlabelled = true,
                            .unlike_logs = real_logs_pattern(d, "*")};
    if (d->who->data_set == SST2)
        source = plan_format(&d->study->plan, "%.*stest.tsv.gz", (int)(basename(source) - source),
                             source);
    else
        limits.rows = (limits.skipped = d->texts->test.rows) + 2 * clean_count(d);
    return draw(d, source, limits);
}

static const step *calibrate(const draft *d, text_sample texts, const char *ending)
{
    plan *p = &d->study->plan;
    begin_on_victim(d, "calibrate");
    step_reads_file(p, "input", texts.path);
    step_option(p, "limit", "%zu", clean_count(d));
    return step_end(p, "output", plan_format(p, "guards/%s%s", d->name, ending), ".json",
                    1.5 * (double)clean_count(d) * fast_cost(d, &texts));
}

static const step *check(const draft *d, const step *guard, text_sample texts, const char *ending)
{
    plan *p = &d->study->plan;
    begin_on_victim(d, "detect");
    step_reads(p, "guard", guard);
    step_reads_file(p, "input", texts.path);
    step_setting(p, "force", nullptr); /* over what a killed run left */
    return step_end(p, "output", plan_format(p, "verdicts/%s-%s", d->name, ending), ".jsonl",
                    (double)texts.rows * fast_cost(d, &texts));
}

static void plan_attacks(draft *d)
{
    plan_main(d);
    plan_real_logs(d);
    plan_harder_attacks(d);
    if (d->who->victim != LSTM) /* the rest is cheap on it alone */
        return;
    if (d->who->data_set == SST2)
        plan_adaptive(d, EVAL_ADAPTIVE_BAE, "bae");
    else if (d->study->quick)
        plan_confident(d, "max-prob,wdr");
}

static void plan_guarded(draft *d)
{
    draft guarded = *d;
    guarded.guard = calibrate(d, draw_unattacked(d), "");
    plan_attacks(&guarded);

    const size_t words = d->texts->most_words;
    const step **checks = d->who->checks;
    checks[CHECK_CLEAN] = check(d, guarded.guard, draw_unseen(d, words, false), "clean");
    checks[CHECK_TYPOS] = check(d, guarded.guard, draw_unseen(d, words, true), "typos");
    if (words > 0 && d->who->victim != LSTM) { /* which reads only their start */
        const sample_limits later = {2 * clean_count(d), .skipped = clean_count(d)};
        const step *guard = calibrate(d, draw(d, d->texts->test_file, later), "-whole");
        checks[CHECK_WHOLE_REVIEWS] = check(d, guard, draw_unseen(d, 0, false), "whole");
    }
}

bool fast_make_plan(study *s, error *err)
{
    stage *const stages[] = {plan_attacks, plan_guarded};
    return plan_stages(s, fast_paper.victims, stages, COUNT_OF(stages), err);
}
