#include "calibrate/forest.h"

static const decision_tree *trees_of(const float *model)
{
    return (const decision_tree *)(model + FOREST_HEADER_FLOATS);
}

static bool is_index(float x)
{
    return x >= 0 && x < FEATURE_TABLE_MAX_WIDTH && x == floorf(x);
}

static bool forest_is_sound(const float *model, size_t size)
{
    const size_t trees = size / TREE_FLOATS;
    if (trees == 0 || size % TREE_FLOATS != FOREST_HEADER_FLOATS || model[0] != (double)trees)
        return false;
    for (size_t i = 0; i < size; i++)
        if (!isfinite(model[i]))
            return false;
    for (size_t i = 0; i < trees; i++)
        for (size_t node = 0; node < TREE_SPLITS; node++)
            if (!is_index(trees_of(model)[i].splits[node].feature))
                return false;
    return true;
}

static float leaf_reached(const decision_tree *tree, const float *features, size_t count)
{
    size_t node = 0;
    while (node < TREE_SPLITS) {
        const size_t at = (size_t)tree->splits[node].feature;
        const float value = at < count ? features[at] : 0;
        node = 2 * node + (value < tree->splits[node].bound ? 1 : 2);
    }
    return tree->leaves[node - TREE_SPLITS];
}

static double forest_chance(const float *model, const float *features, size_t count)
{
    double log_odds = 0;
    for (size_t i = 0; i < (size_t)model[0]; i++)
        log_odds += leaf_reached(trees_of(model) + i, features, count);
    return chance_of_log_odds(log_odds);
}

const learner forest_learner = {forest_is_sound, forest_chance};
