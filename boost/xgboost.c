/* Grows trees with XGBoost, and writes them as calibrate/forest.h lays them out. */
#include <inttypes.h>
#include <stdio.h>

#include "base/numbers.h"
#include "boost/library.h"
#include "buckler.h"
#include "calibrate/forest.h"
#include "io/json.h"

enum { TREES = 29 };

/* MLMD's and WDR's. The exact method was XGBoost's default when they were published. A base score
 * of one half adds nothing to the log-odds. */
static const char *const settings[][2] = {
    {"verbosity", "0"},
    {"objective", "binary:logistic"},
    {"tree_method", "exact"},
    {"base_score", "0.5"},
    {"learning_rate", "0.34281802"},
    {"gamma", "0.6770816"},
    {"min_child_weight", "2.5520658"},
    {"max_delta_step", "0.71469694"},
    {"subsample", "0.61460966"},
    {"colsample_bytree", "0.73929816"},
    {"colsample_bylevel", "0.87191725"},
    {"reg_alpha", "0.9064181"},
    {"reg_lambda", "0.5686102"},
};

typedef struct {
    xgboost_library xgb;
    DMatrixHandle table;
    BoosterHandle booster;
    arena memory;
    error *err;
} growth;

/* A stack trace follows the first line of XGBoost's message. */
static bool succeeded(const growth *g, int status)
{
    if (status == 0)
        return true;
    const char *message = g->xgb.XGBGetLastError();
    return FAIL(g->err, ERROR_UNSUPPORTED, "XGBoost: %.*s", (int)strcspn(message, "\n"), message);
}

#define CALL(g, function, ...) succeeded(g, (g)->xgb.function(__VA_ARGS__))

/* The table's zeros are values like any other. The paper adds columns of them up to the full width,
 * which never split but count when columns are sampled. Missing values do the same at no cost. */
static bool hand_over(growth *g, const feature_table *t)
{
    enum { WIDTH = FEATURE_TABLE_MAX_WIDTH };
    const float missing = NAN;
    float *values = arena_alloc(&g->memory, t->rows, WIDTH * sizeof *values, g->err);
    float *labels = arena_alloc(&g->memory, t->rows, sizeof *labels, g->err);
    if (!values || !labels)
        return false;
    for (size_t i = 0; i < t->rows; i++) {
        labels[i] = t->adversarial[i];
        for (size_t j = 0; j < WIDTH; j++)
            values[i * WIDTH + j] = j < t->width ? t->values[i * t->width + j] : missing;
    }
    return CALL(g, XGDMatrixCreateFromMat, values, t->rows, WIDTH, missing, &g->table) &&
           CALL(g, XGDMatrixSetFloatInfo, g->table, "label", labels, t->rows);
}

static bool set_number(growth *g, const char *name, uint32_t number)
{
    char text[16];
    snprintf(text, sizeof text, "%" PRIu32, number);
    return CALL(g, XGBoosterSetParam, g->booster, name, text);
}

static bool grow(growth *g, int threads, uint64_t seed)
{
    bool ok = CALL(g, XGBoosterCreate, &g->table, 1, &g->booster);
    for (size_t i = 0; ok && i < COUNT_OF(settings); i++)
        ok = CALL(g, XGBoosterSetParam, g->booster, settings[i][0], settings[i][1]);
    ok = ok && set_number(g, "max_depth", TREE_DEPTH) && set_number(g, "nthread", threads) &&
         set_number(g, "seed", (uint32_t)(seed ^ (seed >> 32)));
    for (int round = 0; ok && round < TREES; round++)
        ok = carry_on(g->err) && CALL(g, XGBoosterUpdateOneIter, g->booster, round, g->table);
    return ok;
}

/* XGBoost keeps a tree as an array for each property of its nodes. */
static const json *property(const json *tree, const char *name, int64_t node)
{
    return json_at(json_get(tree, name), (size_t)node);
}

/* A leaf has no children, and its condition is its value. What is missing becomes NaN. */
static decision_tree completed(const json *grown)
{
    decision_tree tree;
    int64_t sources[TREE_SPLITS + TREE_LEAVES] = {}; /* XGBoost's node for each of ours */
    for (size_t node = 0; node < COUNT_OF(sources); node++) {
        const int64_t source = sources[node];
        const int64_t left = json_integer(property(grown, "left_children", source), -1);
        const int64_t right = json_integer(property(grown, "right_children", source), -1);
        const float condition =
            (float)json_number(property(grown, "split_conditions", source), NAN);
        const float feature = (float)json_number(property(grown, "split_indices", source), NAN);
        if (node >= TREE_SPLITS) {
            tree.leaves[node - TREE_SPLITS] = condition;
            continue;
        }
        const bool ended = left < 0;
        tree.splits[node] = ended ? (tree_split){} : (tree_split){feature, condition};
        sources[2 * node + 1] = ended ? source : left;
        sources[2 * node + 2] = ended ? source : right;
    }
    return tree;
}

static bool export(growth *g, float_array *model)
{
    bst_ulong length;
    const char *text;
    if (!CALL(g, XGBoosterSaveModelToBuffer, g->booster, "{\"format\": \"json\"}", &length, &text))
        return false;
    const json *root = json_parse(&g->memory, (str){text, length}, g->err);
    if (!root)
        return FAIL_AT(g->err, "XGBoost's trees");
    const json *booster = json_get(json_get(root, "learner"), "gradient_booster");
    const json *grown = json_get(json_get(booster, "model"), "trees");

    const size_t size = FOREST_HEADER_FLOATS + TREES * TREE_FLOATS;
    if (!array_reserve(model, size, g->err))
        return false;
    model->items[0] = TREES;
    decision_tree *trees = (decision_tree *)(model->items + FOREST_HEADER_FLOATS);
    for (size_t i = 0; i < TREES; i++)
        trees[i] = completed(json_at(grown, i));
    if (!forest_learner.is_sound(model->items, size))
        return FAIL(g->err, ERROR_UNSUPPORTED, "this XGBoost saves its trees in an unknown form");
    model->count = size;
    return true;
}

static bool fit(const runtime *r, const feature_table *t, uint64_t seed, float_array *model,
                error *err)
{
    growth g = {.err = err};
    const bool ok = feature_table_check(t, err) && xgboost_load(&g.xgb, err) && hand_over(&g, t) &&
                    grow(&g, r->threads, seed) && export(&g, model);
    if (g.booster)
        g.xgb.XGBoosterFree(g.booster);
    if (g.table)
        g.xgb.XGDMatrixFree(g.table);
    arena_free(&g.memory);
    return ok;
}

const buckler_booster *buckler_xgboost(void)
{
    static const buckler_booster xgboost = {fit};
    return &xgboost;
}
