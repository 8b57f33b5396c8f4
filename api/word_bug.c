#include "api/word_bug.h"

#include "api/settings.h"
#include "attacks/recipes.h"
#include "train/loss.h"

enum { PUBLISHED_BUDGET = 30 };

static const char *const scorer_names[SCORER_COUNT] = {
    [SCORER_RANDOM] = "random",           [SCORER_GRADIENT] = "gradient",
    [SCORER_REPLACE_ONE] = "replace-one", [SCORER_HEAD] = "temporal-head",
    [SCORER_TAIL] = "temporal-tail",      [SCORER_COMBINED] = "combined",
};
static const char *const transformer_names[BUG_TRANSFORMER_COUNT] = {
    [BUG_SUBSTITUTE] = "substitute", [BUG_DELETE] = "delete",
    [BUG_HOMOGLYPH] = "homoglyph",   [BUG_SWAP] = "swap",
    [BUG_INSERT] = "insert",         [BUG_SUBSTITUTE_TWO] = "substitute-two",
    [BUG_DELETE_TWO] = "delete-two",
};

static bool open_gradients(const buckler_victim *v, int threads, opened_word_bug *bug, error *err)
{
    static const loss cross_entropy = {.kind = LOSS_CE};
    if (!victim_classifier(v->victim)->locate)
        return FAIL(err, ERROR_UNSUPPORTED,
                    "the gradient scorer needs a Char-CNN, a word-CNN or an LSTM, which %s is not",
                    v->name);
    bug->settings.model = v->in_training ?: &bug->model;
    bug->settings.loss = loss_objective(&cross_entropy);
    const buckler_options options = {.threads = threads, .isa = v->isa};
    return v->in_training || victim_reopen(v, options, &bug->memory, &bug->model, err);
}

bool word_bug_open(const buckler_victim *v, const recipe *r, const buckler_attack_options *o,
                   opened_word_bug *out, error *err)
{
    if (r->search != search_word_bug)
        return !(o->scorer || o->transformer || o->edit_budget) ||
               FAIL(err, ERROR_USAGE,
                    "a scorer, a transformer and an edit budget are for deepwordbug-original, not "
                    "for %s",
                    r->name);
    if (o->has_target)
        return FAIL(err, ERROR_USAGE, "%s cannot aim at a target label", r->name);

    int scorer, transformer;
    if (!choose("scorer", o->scorer ?: scorer_names[SCORER_REPLACE_ONE], scorer_names, SCORER_COUNT,
                &scorer, err) ||
        !choose("transformer", o->transformer ?: transformer_names[BUG_SUBSTITUTE],
                transformer_names, BUG_TRANSFORMER_COUNT, &transformer, err))
        return false;
    if (victim_classifier(v->victim)->alphabet && transformer > BUG_HOMOGLYPH)
        return FAIL(
            err, ERROR_USAGE,
            "%s reads characters, and %s is for words: choose substitute, delete or homoglyph",
            v->name, o->transformer);
    out->settings = (word_bug){(bug_scorer)scorer, (bug_transformer)transformer,
                               .budget = o->edit_budget ?: PUBLISHED_BUDGET};
    return scorer != SCORER_GRADIENT || open_gradients(v, o->threads, out, err);
}

void word_bug_close(opened_word_bug *bug)
{
    trainable_close(&bug->model);
    arena_free(&bug->memory);
}
