/* Lets the Python tests fit the MLP:
 *
 *     fit_mlp ISA SEED ROWS WIDTH
 *
 * Standard input holds a table's floats, and then a byte for each row: 1 if it is adversarial.
 * Standard output gets each row's chance, and then the model, a number on each line.
 */
#include <stdio.h>

#include "calibrate/learner.h"

static bool read_table(feature_table *t, arena *memory, error *err)
{
    float *values = arena_alloc(memory, t->rows, t->width * sizeof *values, err);
    bool *adversarial = arena_alloc(memory, t->rows, sizeof *adversarial, err);
    if (!(t->values = values) || !(t->adversarial = adversarial))
        return false;
    return (fread(values, t->width * sizeof *values, t->rows, stdin) == t->rows &&
            fread(adversarial, sizeof *adversarial, t->rows, stdin) == t->rows) ||
           FAIL(err, ERROR_INPUT, "the table is cut short");
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    feature_table t = {.rows = strtoul(argv[3], nullptr, 10),
                       .width = strtoul(argv[4], nullptr, 10)};
    error err;
    runtime r = {};
    arena memory = {};
    float_array model = {};
    const bool ok = runtime_init(&r, *argv[1] ? argv[1] : nullptr, 1, &err) &&
                    read_table(&t, &memory, &err) &&
                    mlp_fit(&r, &t, strtoull(argv[2], nullptr, 10), &model, &err);
    for (size_t i = 0; ok && i < t.rows; i++)
        printf("%.17g\n", mlp_learner.chance(model.items, t.values + i * t.width, t.width));
    for (size_t i = 0; i < model.count; i++)
        printf("%.9g\n", model.items[i]);
    if (!ok)
        fprintf(stderr, "%s\n", err.message);
    array_free(&model);
    arena_free(&memory);
    runtime_free(&r);
    return !ok;
}
