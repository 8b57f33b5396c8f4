#include "cli/training_attack.h"

#include "cli/attack_flags.h"
#include "cli/attack_text_flags.h"

const flag flag_adversarial = {
    .name = "adversarial",
    .argument = "RECIPE",
    .help = "also learn from attacked rows: any --recipe of attack, such as pwws or pgd",
};
static const flag flag_attack_share = {
    .name = "attack-share",
    .kind = FLAG_NUMBER,
    .argument = "X",
    .help = "the share of each batch to attack; by default 0.2, with 500 queries for each text",
};
static const flag flag_clean_epochs = {
    .name = "clean-epochs",
    .kind = FLAG_NUMBER,
    .argument = "X",
    .help = "before the first attack, as in 1 or 0.5; by default a quarter of --epochs",
};
static const flag flag_bae_mlm = {
    .name = "mlm",
    .argument = "MODEL",
    .help = "the masked language model of bae",
    .fallback = BUCKLER_DEFAULT_BAE_MLM,
};
const flag_group training_text_attack_flags = {
    "Attack on texts",
    FLAGS(&flag_attack_share, &flag_clean_epochs, &flag_query_budget, &flag_min_confidence,
          &flag_synonyms, &flag_stop_words, &flag_embedder, &flag_bae_mlm),
};

static bool refuse_all(const options *o, error *err)
{
    for (const flag_group *const *group =
             GROUPS(&gradient_attack_flags, &training_text_attack_flags, &word_bug_flags);
         *group; group++)
        for (const flag *const *f = (*group)->flags; *f; f++)
            if (option_given(o, *f))
                return FAIL(err, ERROR_USAGE, "--%s is an attack's, and needs --adversarial",
                            (*f)->name);
    return true;
}

static bool read_gradient_attack(const options *o, const char *recipe, buckler_gradient_attack *out,
                                 error *err)
{
    gradient_attack_array attacks = {};
    const bool ok = refuse_flags(o, &training_text_attack_flags, recipe, err) &&
                    refuse_flags(o, &word_bug_flags, recipe, err) &&
                    read_gradient_attacks(o, recipe, &attacks, err) &&
                    (attacks.count == 1 ||
                     FAIL(err, ERROR_USAGE, "found %zu epsilons, expected one", attacks.count));
    if (ok)
        *out = attacks.items[0];
    array_free(&attacks);
    return ok;
}

bool read_training_attack(const options *o, buckler_training *job, error *err)
{
    const char *name = option_text(o, &flag_adversarial);
    if (!name)
        return refuse_all(o, err);
    if (is_choice(name, GRADIENT_RECIPES))
        return read_gradient_attack(o, name, &job->adversarial, err);

    buckler_recipe recipe;
    if (!find_text_recipe(name, &recipe, err) ||
        !refuse_flags(o, &gradient_attack_flags, name, err))
        return false;
    const size_t usual_budget = job->text_attack.query_budget;
    job->text_attack = read_attack_options(o, recipe.name, &(models){});
    job->text_attack.query_budget = job->text_attack.query_budget ?: usual_budget;
    if (option_given(o, &flag_attack_share))
        job->attack_share = option_number(o, &flag_attack_share);
    if (option_given(o, &flag_clean_epochs))
        job->clean_epochs = option_number(o, &flag_clean_epochs);
    return true;
}

bool open_training_attack(const options *o, buckler_training *job, models *m, error *err)
{
    /* Nothing is downloaded for a job that is about to be refused. */
    if (!job->text_attack.recipe || job->masked_lm || job->column_count > 0)
        return true;
    buckler_recipe recipe;
    const bool ok = find_text_recipe(job->text_attack.recipe, &recipe, err) &&
                    open_recipe_models(m, o, recipe, option_text(o, &flag_bae_mlm), err);
    job->text_attack.embedder = m->embedder;
    job->text_attack.mlm = m->mlm;
    return ok;
}
