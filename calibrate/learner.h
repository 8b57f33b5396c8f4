/* Classifiers that tell adversarial from clean texts by a method's features. What they learn is a
 * list of floats, which a guard file keeps. */
#pragma once

#include <math.h>

#include "base/array.h"
#include "nn/pass.h"

typedef ARRAY(float) float_array;

typedef struct {
    const float *values; /* [rows, width], zero past a row's last feature */
    const bool *adversarial;
    size_t rows, width;
} feature_table;

enum { FEATURE_TABLE_MAX_WIDTH = 1536 }; /* the paper's: three fills for each of 512 words */

/* Every fit starts with this. It fails with ERROR_INPUT unless the table has rows of both kinds, 1
 * to FEATURE_TABLE_MAX_WIDTH columns, and finite values. */
bool feature_table_check(const feature_table *t, error *err);

static inline double chance_of_log_odds(double log_odds)
{
    return 1 / (1 + exp(-log_odds));
}

/* Features past the width that it was fitted on are ignored, and missing ones are zero. */
typedef struct {
    /* Whether `model`, which may come from a damaged file, is safe to give to `chance`. */
    bool (*is_sound)(const float *model, size_t size);
    /* That the text is adversarial. */
    double (*chance)(const float *model, const float *features, size_t count);
} learner;

/* The MLMD paper's MLP: 400 ReLU units, trained by Adam. Fills an empty `model`. */
extern const learner mlp_learner;
bool mlp_fit(const runtime *r, const feature_table *t, uint64_t seed, float_array *model,
             error *err);

/* Boosted trees. XGBoost grows them, in boost/; reading them needs no library. */
extern const learner forest_learner;

/* What boost/ hands to the core, which does not link it. */
struct buckler_booster {
    bool (*fit)(const runtime *r, const feature_table *t, uint64_t seed, float_array *model,
                error *err);
};
