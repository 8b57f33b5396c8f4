/* The steps that measure the fast detector: MLMD's, and then the same with a guard. */
#include "base/numbers.h"
#include "cli/reproduce/mlmd_plan.h"

enum { QUICK_TEXTS = 600, PAPER_TEXTS = 2000 }; /* to calibrate on, and as many to check */

static size_t clean_count(const draft *d)
{
    const size_t usual = d->study->quick ? QUICK_TEXTS : PAPER_TEXTS;
    return min_size(usual, 6 * d->texts->pairs * (d->texts->most_words > 0 ? 2 : 1));
}

/* The rows of the attacks' shuffle from `first` on, or of its like without a limit on words. */
static text_sample draw(const draft *d, size_t first, size_t most_words, bool with_typos)
{
    plan *p = &d->study->plan;
    const sample_limits limits = {first + clean_count(d), most_words, d->study->seed, first,
                                  with_typos};
    text_sample texts = {.path = ""};
    sample_texts(p, plan_format(p, "%s-clean", mlmd_data_sets[d->who->data_set].name),
                 d->texts->test_file, limits, &texts, &p->failure);
    return texts;
}

/* Texts that no attack here has read. SST-2 has too few, but also a set without labels. */
static text_sample draw_unattacked(const draft *d)
{
    if (d->who->data_set != SST2)
        return draw(d, d->texts->test.rows, d->texts->most_words, false);
    const char *labelled = d->texts->test_file;
    text_sample texts = d->texts->test;
    texts.path = plan_format(&d->study->plan, "%.*stest.tsv.gz",
                             (int)(basename(labelled) - labelled), labelled);
    return texts;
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
    step_setting(p, "force", NULL); /* over what a killed run left */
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
    checks[CHECK_CLEAN] = check(d, guarded.guard, draw(d, 0, words, false), "clean");
    checks[CHECK_TYPOS] = check(d, guarded.guard, draw(d, 0, words, true), "typos");
    if (words > 0 && d->who->victim != LSTM) { /* which reads only their start */
        const step *guard = calibrate(d, draw(d, clean_count(d), 0, false), "-whole");
        checks[CHECK_WHOLE_REVIEWS] = check(d, guard, draw(d, 0, 0, false), "whole");
    }
}

bool fast_make_plan(study *s, error *err)
{
    stage *const stages[] = {plan_attacks, plan_guarded};
    return plan_stages(s, fast_paper.victims, stages, COUNT_OF(stages), err);
}
