#include "cli/attack_text_flags.h"

#include "cli/flags.h"
#include "cli/terminal.h"

const flag flag_target = {
    .name = "target",
    .argument = "LABEL",
    .help = "the label to reach, in place of any wrong one: a name or an index",
};
const flag flag_min_confidence = {
    .name = "min-confidence",
    .kind = FLAG_NUMBER,
    .argument = "P",
    .help = "go on until the victim gives the wrong label at least this probability",
};
const flag flag_query_budget = {
    .name = "query-budget",
    .kind = FLAG_INTEGER,
    .argument = "N",
    .help = "for each text, counted as TextAttack counts",
    .least = 1,
    .most = INT64_MAX,
};
static const flag flag_time_budget = {
    .name = "time-budget",
    .kind = FLAG_NUMBER,
    .argument = "SECONDS",
    .help = "for each text",
};
const flag flag_synonyms = {
    .name = "synonyms",
    .argument = "FILE",
    .help = "in place of the recipe's: on each line a word and its synonyms, between tabs",
};
const flag flag_stop_words = {
    .name = "stop-words",
    .argument = "FILE",
    .help = "the words to leave alone, one a line, in place of the recipe's",
};
const flag flag_embedder = {
    .name = "embedder",
    .argument = "MODEL",
    .help = "the sentence encoder that measures similarity, or none",
    .fallback = BUCKLER_DEFAULT_EMBEDDER,
};
static const flag flag_scorer = {
    .name = "scorer",
    .argument = "NAME",
    .help = "how tokens are ranked: replace-one (the default), temporal-head, temporal-tail, "
            "combined, gradient or random",
};
static const flag flag_transformer = {
    .name = "transformer",
    .argument = "NAME",
    .help = "substitute (the default), delete or homoglyph; for words also swap, insert, "
            "substitute-two or delete-two",
};
static const flag flag_edit_budget = {
    .name = "edit-budget",
    .kind = FLAG_INTEGER,
    .argument = "N",
    .help = "the characters or words to change; by default 30",
    .least = 1,
    .most = INT32_MAX,
};
const flag flag_offset = {
    .name = "offset",
    .kind = FLAG_INTEGER,
    .argument = "N",
    .help = "start after N texts; the rest get the results that they would in a whole run",
    .most = MOST_ROWS,
};
const flag flag_successes = {
    .name = "successes",
    .kind = FLAG_INTEGER,
    .argument = "N",
    .help = "stop after N successful attacks",
    .least = 1,
    .most = MOST_ROWS,
};
const flag flag_summary = {
    .name = "summary",
    .argument = "FILE",
    .help = "also write the summary there, as JSON",
};
const flag_group text_attack_flags = {
    "Attack on texts",
    FLAGS(&flag_target, &flag_min_confidence, &flag_query_budget, &flag_time_budget, &flag_synonyms,
          &flag_stop_words, &flag_embedder, &flag_offset, &flag_successes, &flag_summary,
          &flag_label),
};
const flag_group word_bug_flags = {
    "For deepwordbug-original",
    FLAGS(&flag_scorer, &flag_transformer, &flag_edit_budget),
};
const flag_group adaptive_flags = {
    "A detector that a success must also pass",
    FLAGS(&flag_guard, &flag_threshold, &flag_detector, &flag_mlm, &flag_fills, &flag_mask_rate,
          &flag_mlm_precision),
};

const char *embedder_name(const options *o)
{
    const char *name = option_text(o, &flag_embedder);
    return strcmp(name, "none") == 0 ? nullptr : name;
}

bool open_recipe_models(models *m, const options *o, buckler_recipe recipe, const char *mlm,
                        error *err)
{
    const buckler_options runtime = runtime_options(o);
    const char *embedder = embedder_name(o);
    return (!recipe.needs_mlm || m->mlm || open_model(m, MODEL_MLM, mlm, &runtime, err)) &&
           (!recipe.needs_embedder || m->embedder || !embedder ||
            open_model(m, MODEL_EMBEDDER, embedder, &runtime, err));
}

buckler_attack_options read_attack_options(const options *o, const char *recipe, const models *m)
{
    return (buckler_attack_options){
        .recipe = recipe,
        .synonyms = option_text(o, &flag_synonyms),
        .stop_words = option_text(o, &flag_stop_words),
        .embedder = m->embedder,
        .mlm = m->mlm,
        .min_confidence = option_number(o, &flag_min_confidence),
        .guard = m->detector,
        .scorer = option_text(o, &flag_scorer),
        .transformer = option_text(o, &flag_transformer),
        .edit_budget = option_integer(o, &flag_edit_budget),
        .query_budget = option_integer(o, &flag_query_budget),
        .time_budget = option_number(o, &flag_time_budget),
        .seed = option_integer(o, &flag_seed),
        .threads = runtime_options(o).threads,
    };
}

void note_departure(const char *recipe, const char *departure)
{
    note("unlike the published %s, %s", recipe, departure);
}
