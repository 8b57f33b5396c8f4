#include "cli/attack_flags.h"
#include "cli/attack_gradient.h"
#include "cli/attack_text.h"
#include "cli/attack_text_flags.h"
#include "cli/flags.h"
#include "cli/report/report.h"
#include "cli/shard.h"

static const char *recipe_at(size_t index)
{
    buckler_recipe recipe;
    if (buckler_recipe_at(index, &recipe))
        return recipe.name;
    return buckler_recipe_at(index - 1, &recipe) ? GRADIENT_RECIPES : nullptr;
}

static const flag flag_recipe = {
    .name = "recipe",
    .argument = "NAME",
    .name_at = recipe_at,
    .help = "the last four follow gradients, and the others edit texts",
};

static bool run(const options *o, error *err)
{
    const char *name = option_text(o, &flag_recipe);
    if (!name)
        return FAIL(err, ERROR_USAGE, "expected --recipe, as in --recipe pwws");
    if (is_choice(name, GRADIENT_RECIPES))
        return refuse_flags(o, &text_attack_flags, name, err) &&
               refuse_flags(o, &adaptive_flags, name, err) &&
               refuse_flags(o, &word_bug_flags, name, err) &&
               refuse_flags(o, &edited_pair_flags, name, err) &&
               attack_with_gradients(o, name, err);

    buckler_recipe recipe;
    return find_text_recipe(name, &recipe, err) &&
           refuse_flags(o, &gradient_attack_flags, name, err) &&
           refuse_flags(o, &gradient_check_flags, name, err) && attack_texts(o, recipe, err);
}

static const flag_alias textattack_spellings[] = {
    {"attack-recipe", &flag_recipe},
    {"model", &flag_victim},
    {"model-from-huggingface", &flag_victim},
    {"num-examples", &flag_limit},
    {"num-examples-offset", &flag_offset},
    {"num-successful-examples", &flag_successes},
    {"random-seed", &flag_seed},
    {LOG_TO_CSV, &flag_output},
    {"log-summary-to-json", &flag_summary},
    {},
};

const command attack_command = {
    .name = "attack",
    .summary = "find small changes that fool a classifier",
    .operands = "[TEXT...]",
    .description =
        "A recipe for texts changes words or characters until the victim's answer is wrong, and "
        "shows each result and then a summary. An --output that ends in .csv is TextAttack's CSV. "
        "After an interruption, the same command resumes it. TextAttack's spellings of the common "
        "flags work too.\n\n"
        "A gradient attack moves a table's numeric columns, or a text's embeddings, and prints the "
        "accuracy that is left at each epsilon.",
    .example = "--recipe pwws --input dev.tsv --limit 200 --output pwws.csv",
    .groups = GROUPS(OWN_FLAGS(&flag_victim, &flag_recipe, &flag_label_map), &text_attack_flags,
                     &word_bug_flags, &adaptive_flags, &gradient_attack_flags,
                     &gradient_check_flags, &input_flags, &edited_pair_flags, &output_flags,
                     &report_flags, &runtime_flags, &shard_flags),
    .aliases = textattack_spellings,
    .run = run,
    .shares_work = true,
};
