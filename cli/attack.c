#include "cli/attack_flags.h"
#include "cli/attack_gradient.h"
#include "cli/flags.h"

static const flag flag_recipe = {
    .name = "recipe",
    .kind = FLAG_CHOICE,
    .argument = GRADIENT_RECIPES,
    .help = "the attack",
};

static bool run(const options *o, error *err)
{
    const char *recipe = option_text(o, &flag_recipe);
    if (!recipe)
        return FAIL(err, ERROR_USAGE, "expected --recipe %s", flag_recipe.argument);
    return attack_with_gradients(o, recipe, err);
}

const command attack_command = {
    .name = "attack",
    .summary = "measure a classifier's accuracy under attack",
    .description = "Moves each labelled row's inputs along the gradient of the loss: a table's "
                   "numeric columns, or a text's embeddings. Prints the accuracy that is left at "
                   "each epsilon, beside the clean one. A row counts only if the victim is right "
                   "about it at every point that the attack tries.",
    .example = "--victim runs/unsw --recipe pgd --epsilon 8/255,16/255 --input test.csv.gz",
    .groups = GROUPS(OWN_FLAGS(&flag_victim, &flag_recipe, &flag_label_map, &flag_ce_only),
                     &gradient_attack_flags, &input_flags, &output_flags, &runtime_flags),
    .run = run,
};
