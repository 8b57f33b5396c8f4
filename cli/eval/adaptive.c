/* An attacker who knows the detector, beside the same attacker who does not. */
#include "cli/attack_text.h"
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
} campaign;

static bool open_attackers(campaign *c, error *err)
{
    const options *o = c->hearing->options;
    models *m = &c->hearing->models;
    const buckler_options runtime = runtime_options(o);
    buckler_recipe recipe;
    buckler_error cause;
    if (!succeeded(buckler_recipe_find(option_text(o, &flag_adaptive), &recipe, &cause), &cause,
                   err) ||
        (recipe.needs_embedder && !m->embedder &&
         !open_model(m, MODEL_EMBEDDER, option_text(o, &flag_embedder), &runtime, err)) ||
        (recipe.needs_mlm && !m->mlm &&
         !open_model(m, MODEL_MLM, option_text(o, &flag_mlm), &runtime, err)))
        return false;
    c->outcome->recipe = recipe.name;
    const buckler_attack_options knowing = read_attack_options(o, recipe.name, m);
    buckler_attack_options blind = knowing;
    blind.guard = NULL;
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

static bool attack_target(campaign *c, size_t index, error *err)
{
    hearing *h = c->hearing;
    const fooling_pair *pair = c->targets.items[index];
    text_batch b;
    if (!corpus_texts(&h->corpus, &pair->original, 1, &h->memory, &b, err))
        return false;
    const buckler_attack_rows row = {b.texts, &pair->label, 1, index, .partners = b.partners};
    buckler_attack_result blind = {0}, knowing = {0};
    buckler_verdict verdict = {0};
    buckler_error cause;
    const bool ok = succeeded(buckler_attack(c->blind, &row, &blind, &cause), &cause, err) &&
                    succeeded(buckler_detect_pairs(h->models.detector, &blind.perturbed, b.partners,
                                                   1, &verdict, &cause),
                              &cause, err) &&
                    succeeded(buckler_attack(c->knowing, &row, &knowing, &cause), &cause, err);
    const bool fooled = blind.status == BUCKLER_ATTACK_SUCCESSFUL;
    c->outcome->fooled += fooled;
    c->outcome->unnoticed += fooled && verdict.decision == BUCKLER_CLEAN;
    c->outcome->evaded += knowing.status == BUCKLER_ATTACK_SUCCESSFUL;
    c->outcome->queries += knowing.queries;
    c->outcome->guard_queries += knowing.guard_queries;
    progress_update(&c->progress, "attacking", ++c->outcome->texts, c->targets.count);
    buckler_verdicts_release(&verdict, 1);
    buckler_attack_results_release(&blind, 1);
    buckler_attack_results_release(&knowing, 1);
    return ok;
}

static bool attack_fold(campaign *c, const trial *t, long fold, error *err)
{
    hearing *h = c->hearing;
    if (t->learns && !teach_outside(h, t, ANY_LOG, fold, &(bool){0}, err))
        return false;
    buckler_detector_set_threshold(h->models.detector, t->all.at_5_fpr.threshold);
    for (size_t i = 0; i < c->targets.count; i++)
        if (pair_is_in(h, c->targets.items[i], ANY_LOG, fold) && !attack_target(c, i, err))
            return false;
    return true;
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
    campaign c = {h, .outcome = &t->adaptive, .progress = progress_start("texts")};
    bool ok = choose_targets(&c, err) && open_attackers(&c, err);
    for (long fold = 0; ok && fold < (t->learns ? EVAL_FOLDS : 1); fold++)
        ok = attack_fold(&c, t, t->learns ? fold : ANY_FOLD, err);
    buckler_attacker_close(c.blind);
    buckler_attacker_close(c.knowing);
    array_free(&c.targets);
    arena_rewind(&h->memory, mark);
    return ok;
}
