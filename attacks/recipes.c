#include "attacks/recipes.h"

#include "attacks/deepwordbug.h"
#include "attacks/searches.h"
#include "base/c_locale.h"
#include "base/numbers.h"

/* The sentence cosines come from scripts/calibrate_similarity.py. */
static const recipe recipes[] = {
    {
        .name = "pwws",
        .class_name = "PWWSRen2019",
        .summary = "WordNet's synonyms, by weighted saliency",
        .synonyms = SYNONYMS_WORDNET,
        .transformations = {{.propose = swap_synonyms}},
        .search = search_by_weighted_saliency,
    },
    {
        .name = "textfooler",
        .class_name = "TextFoolerJin2019",
        .summary = "near words that keep the part of speech and the meaning",
        .synonyms = SYNONYMS_COUNTERFITTED,
        .transformations = {{swap_neighbours, .most = 50}},
        .constraints = {.stop_list = STOP_LIST_TEXTFOOLER,
                        .word_cosine = 0.5F,
                        .same_part_of_speech = true,
                        .sentence = {.cosine = 0.81F, .window = 15, .against_previous = true}},
        .search = search_by_deletion,
    },
    {
        .name = "textbugger",
        .class_name = "TextBuggerLi2018",
        .summary = "typos, homoglyphs and near words that keep the meaning",
        .synonyms = SYNONYMS_COUNTERFITTED,
        .transformations = {{insert_character, .interior = true, .letters = " "},
                            {delete_character, .interior = true},
                            {transpose_characters, .interior = true},
                            {swap_homoglyph, .everywhere = true},
                            {swap_neighbours, .most = 5}},
        .constraints = {.sentence = {.cosine = 0.63F}},
        .search = search_by_deletion,
    },
    {
        .name = "deepwordbug",
        .class_name = "DeepWordBugGao2018",
        .summary = "random typos, within an edit distance of 30",
        .transformations = {{.propose = transpose_characters},
                            {.propose = substitute_character},
                            {.propose = delete_character},
                            {.propose = insert_character}},
        .constraints = {.edit_distance = 30},
        .search = search_by_unknown,
    },
    {
        .name = "deepwordbug-original",
        .summary = "the paper's: random changes to the tokens that score highest",
        .search = search_word_bug,
        .blind = true,
    },
    {
        .name = "bae",
        .class_name = "BAEGarg2019",
        .summary = "a masked LM's words that keep the part of speech and the meaning",
        .transformations = {{swap_fills, .most = 50}},
        .constraints = {.same_part_of_speech = true, .sentence = {.cosine = 0.90F, .window = 15}},
        .search = search_by_deletion,
    },
    {
        .name = "pruthi",
        .class_name = "Pruthi2019",
        .summary = "the best single typo inside a word",
        .transformations = {{transpose_characters, .interior = true, .everywhere = true},
                            {delete_character, .interior = true, .everywhere = true},
                            {insert_character, .interior = true, .everywhere = true},
                            {swap_adjacent_key, .interior = true, .everywhere = true}},
        .constraints = {.shortest_word = 4},
        .search = search_one_word,
    },
    {
        .name = "invisible",
        .summary = "zero-width characters and homoglyphs",
        .transformations = {{insert_zero_width, .everywhere = true},
                            {swap_homoglyph, .everywhere = true}},
        .search = search_by_unknown,
    },
};

const recipe *recipe_at(size_t index)
{
    return index < COUNT_OF(recipes) ? &recipes[index] : nullptr;
}

const recipe *recipe_named(const char *name, error *err)
{
    for (const recipe *r = recipes; name && r < recipes + COUNT_OF(recipes); r++)
        if (compare_caseless(name, r->name) == 0 ||
            compare_caseless(name, r->class_name ?: r->name) == 0)
            return r;
    error_set(err, ERROR_USAGE, "found the recipe \"%.40s\", expected one of", name ?: "");
    for (size_t i = 0; i < COUNT_OF(recipes); i++)
        error_list(err, i, recipes[i].name);
    return nullptr;
}

bool recipe_needs_embedder(const recipe *r)
{
    return r->constraints.sentence.cosine > 0;
}

bool recipe_needs_mlm(const recipe *r)
{
    for (size_t i = 0; i < MOST_TRANSFORMATIONS; i++)
        if (r->transformations[i].propose == swap_fills)
            return true;
    return false;
}
