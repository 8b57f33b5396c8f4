/* An attacker who knows the detector, beside the same attacker who does not. */
#include "base/parcel.h"
#include "cli/attack_text_flags.h"
#include "cli/cluster/dealer.h"
#include "cli/eval/trial.h"
#include "cli/flags.h"
#include "cli/progress.h"
#include "cli/terminal.h"

static const flag flag_adaptive = {
    .name = "adaptive",
    .argument = "RECIPE",
    .help = "also attack some originals anew, with and without knowing each detector",
};
static const flag flag_adaptive_limit = {
    .name = "adaptive-limit",
    .kind = FLAG_INTEGER,
    .argument = "N",
    .help = "so many of them",
    .fallback = "50",
    .least = 1,
    .most = MOST_ROWS,
};
const flag_group adaptive_study_flags = {
    "Adaptive attacks",
    FLAGS(&flag_adaptive, &flag_adaptive_limit, &flag_query_budget, &flag_embedder),
};

bool check_adaptive(const options *o, error *err)
{
    buckler_recipe recipe;
    buckler_error cause;
    return !option_given(o, &flag_adaptive) ||
           succeeded(buckler_recipe_find(option_text(o, &flag_adaptive), &recipe, &cause), &cause,
                     err);
}

typedef struct {
    hearing *hearing;
    buckler_attacker *blind, *knowing;
    ARRAY(const fooling_pair *) targets;
    adaptive_outcome *outcome;
    progress progress;
    long fold;
    double threshold;
    size_t passed; /* targets, in this fold */
} campaign;

static bool open_attackers(campaign *c, error *err)
{
    const options *o = c->hearing->options;
    models *m = &c->hearing->models;
    buckler_recipe recipe;
    buckler_error cause;
    if (!succeeded(buckler_recipe_find(option_text(o, &flag_adaptive), &recipe, &cause), &cause,
                   err) ||
        !open_recipe_models(m, o, recipe, option_text(o, &flag_mlm), err))
        return false;
    c->outcome->recipe = recipe.name;
    const buckler_attack_options knowing = read_attack_options(o, recipe.name, m);
    buckler_attack_options blind = knowing;
    blind.guard = nullptr;
    return succeeded(buckler_attacker_open(m->victim, &blind, &c->blind, &cause), &cause, err) &&
           succeeded(buckler_attacker_open(m->victim, &knowing, &c->knowing, &cause), &cause, err);
}

/* The first distinct originals. */
static bool choose_targets(campaign *c, error *err)
{
    const eval_corpus *corpus = &c->hearing->corpus;
    const size_t most = option_integer(c->hearing->options, &flag_adaptive_limit);
    bool *taken = arena_zalloc(&c->hearing->memory, corpus->chosen.texts.count, sizeof *taken, err);
    for (size_t i = 0; taken && i < corpus->pairs.count && c->targets.count < most; i++) {
        const fooling_pair *pair = &corpus->pairs.items[i];
        if (!taken[pair->original] && !array_push(&c->targets, pair, err))
            return false;
        taken[pair->original] = true;
    }
    return taken;
}

static bool next_target(void *context, task_request, buffer *task, error *err)
{
    campaign *c = context;
    hearing *h = c->hearing;
    while (c->passed < c->targets.count &&
           !pair_is_in(h, c->targets.items[c->passed], ANY_LOG, c->fold))
        c->passed++;
    if (c->passed == c->targets.count)
        return true;
    const fooling_pair *pair = c->targets.items[c->passed];
    batch b;
    if (!corpus_texts(&h->corpus, &pair->original, 1, &h->memory, &b, err))
        return false;
    b.first = c->passed++;
    return PARCEL_PUT(task, c->threshold, err) && PARCEL_PUT(task, pair->label, err) &&
           batch_put(task, b, err);
}

static bool attack_twice(const campaign *c, batch b, int label, buffer *result, error *err)
{
    const buckler_attack_rows row = {b.texts, &label, 1, b.first, .partners = b.partners};
    buckler_attack_result blind = {}, knowing = {};
    buckler_verdict verdict = {};
    buckler_error cause;
    const bool ok = succeeded(buckler_attack(c->blind, &row, &blind, &cause), &cause, err) &&
                    succeeded(buckler_detect_pairs(c->hearing->models.detector, &blind.perturbed,
                                                   b.partners, 1, &verdict, &cause),
                              &cause, err) &&
                    succeeded(buckler_attack(c->knowing, &row, &knowing, &cause), &cause, err);
    const bool fooled = blind.status == BUCKLER_ATTACK_SUCCESSFUL;
    const adaptive_outcome one = {
        .fooled = fooled,
        .unnoticed = fooled && verdict.decision == BUCKLER_CLEAN,
        .evaded = knowing.status == BUCKLER_ATTACK_SUCCESSFUL,
        .queries = knowing.queries,
        .guard_queries = knowing.guard_queries,
    };
    buckler_verdicts_release(&verdict, 1);
    buckler_attack_results_release(&blind, 1);
    buckler_attack_results_release(&knowing, 1);
    return ok && PARCEL_PUT(result, one, err);
}

static bool attack_target(void *context, str task, buffer *result, error *err)
{
    campaign *c = context;
    buckler_detector_set_threshold(c->hearing->models.detector, PARCEL_TAKE(&task, double));
    const int label = PARCEL_TAKE(&task, int);
    arena memory = {};
    batch b;
    const bool ok = (c->knowing || open_attackers(c, err)) && batch_take(&task, &memory, &b, err) &&
                    attack_twice(c, b, label, result, err);
    arena_free(&memory);
    return ok;
}

static bool count_outcome(void *context, str, str result, error *)
{
    campaign *c = context;
    const adaptive_outcome one = PARCEL_TAKE(&result, adaptive_outcome);
    c->outcome->fooled += one.fooled;
    c->outcome->unnoticed += one.unnoticed;
    c->outcome->evaded += one.evaded;
    c->outcome->queries += one.queries;
    c->outcome->guard_queries += one.guard_queries;
    progress_update(&c->progress, "attacking", ++c->outcome->texts, c->targets.count);
    return true;
}

/* Only the leader has a detector that learned from the pairs. */
static bool attack_fold(campaign *c, const trial *t, long fold, error *err)
{
    c->fold = fold;
    c->passed = 0;
    return (!t->learns || teach_outside(c->hearing, t, ANY_LOG, fold, &(bool){}, err)) &&
           deal(&(dealer){next_target, attack_target, count_outcome, c, .unshared = t->learns},
                err);
}

static void campaign_close(campaign *c)
{
    buckler_attacker_close(c->blind);
    buckler_attacker_close(c->knowing);
    array_free(&c->targets);
}

bool study_adaptive(hearing *h, trial *t, error *err)
{
    if (!option_given(h->options, &flag_adaptive) || !t->scores)
        return true;
    if (isnan(t->all.at_5_fpr.threshold)) {
        warning("no adaptive attack: there are too few clean texts to set a threshold");
        return true;
    }
    const arena_mark mark = arena_here(&h->memory);
    campaign c = {h, .outcome = &t->adaptive, .progress = progress_start("texts"),
                  .threshold = t->all.at_5_fpr.threshold};
    buckler_detector_set_threshold(h->models.detector, c.threshold); /* a guard needs one */
    bool ok = choose_targets(&c, err) && open_attackers(&c, err);
    for (long fold = 0; ok && fold < (t->learns ? EVAL_FOLDS : 1); fold++)
        ok = attack_fold(&c, t, t->learns ? fold : ANY_FOLD, err);
    campaign_close(&c);
    arena_rewind(&h->memory, mark);
    return ok;
}

bool follow_adaptive(hearing *h, error *err)
{
    campaign c = {h, .outcome = &(adaptive_outcome){}};
    const bool ok = work_for_leader(attack_target, &c, err);
    campaign_close(&c);
    return ok;
}
