#include "calibrate/learner.h"

bool feature_table_check(const feature_table *t, error *err)
{
    size_t adversarial = 0;
    for (size_t i = 0; i < t->rows; i++)
        adversarial += t->adversarial[i];
    if (adversarial == 0 || adversarial == t->rows)
        return FAIL(err, ERROR_INPUT,
                    "%zu clean and %zu adversarial texts to learn from, expected some of each",
                    t->rows - adversarial, adversarial);
    if (t->width == 0 || t->width > FEATURE_TABLE_MAX_WIDTH)
        return FAIL(err, ERROR_INPUT, "%zu features to learn from, expected 1 to %d", t->width,
                    FEATURE_TABLE_MAX_WIDTH);
    for (size_t i = 0; i < t->rows * t->width; i++)
        if (!isfinite(t->values[i]))
            return FAIL(err, ERROR_INPUT, "text %zu: feature %zu is not a finite number",
                        i / t->width + 1, i % t->width + 1);
    return true;
}
