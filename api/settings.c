#include "api/settings.h"

#include "api/handles.h"
#include "base/numbers.h"
#include "io/json_write.h"

typedef enum { RECIPE_FGSM, RECIPE_BIM, RECIPE_MIM, RECIPE_PGD, RECIPE_COUNT } gradient_recipe;

static const char *const recipe_names[RECIPE_COUNT] = {"fgsm", "bim", "mim", "pgd"};
static const char *const norm_names[NORM_COUNT] = {"linf", "l2"};

bool choose(const char *what, const char *name, const char *const *names, int count, int *out,
            error *err)
{
    for (*out = 0; name && *out < count; ++*out)
        if (strcmp(name, names[*out]) == 0)
            return true;
    error_set(err, ERROR_USAGE, "there is no %s \"%.40s\": choose from", what, name ?: "");
    for (int i = 0; i < count; i++)
        error_list(err, (size_t)i, names[i]);
    return false;
}

bool check_figure(figure f, error *err)
{
    return (f.value >= f.least && f.value < f.limit) ||
           FAIL(err, ERROR_USAGE, "found %g for %s, expected at least %g and less than %g", f.value,
                f.name, f.least, f.limit);
}

bool write_figures(const figure *figures, size_t count, buffer *out, error *err)
{
    bool ok = true;
    for (const figure *f = figures; ok && f < figures + count; f++)
        ok = check_figure(*f, err) && buffer_format(out, err, ", \"%s\": ", f->name) &&
             json_write_double(out, f->value, err);
    return ok;
}

static bool check_attack(const buckler_gradient_attack *a, gradient_recipe recipe, error *err)
{
    const figure figures[] = {
        {"epsilon", a->epsilon, 0, 1e6},           {"step_size", a->step_size, 0, 1e7},
        {"momentum", a->momentum, 0, 10},          {"steps", (double)a->steps, 0, 1e6},
        {"restarts", (double)a->restarts, 0, 1e6},
    };
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        if (!check_figure(figures[i], err))
            return false;
    if (recipe == RECIPE_FGSM && (a->steps > 1 || (a->step_size > 0 && a->step_size != a->epsilon)))
        return FAIL(err, ERROR_USAGE, "fgsm takes one step, of epsilon: for others, choose bim");
    if (recipe != RECIPE_MIM && a->momentum > 0)
        return FAIL(err, ERROR_USAGE, "%s has no momentum: for that, choose mim", a->recipe);
    if (recipe != RECIPE_PGD && a->restarts > 1)
        return FAIL(err, ERROR_USAGE, "%s has no random start: for restarts, choose pgd",
                    a->recipe);
    return true;
}

bool settle_gradient_attack(buckler_gradient_attack *given, gradient_attack *out, error *err)
{
    int recipe, norm;
    given->norm = given->norm ?: norm_names[NORM_LINF];
    if (!choose("gradient attack", given->recipe, recipe_names, RECIPE_COUNT, &recipe, err) ||
        !choose("norm", given->norm, norm_names, NORM_COUNT, &norm, err) ||
        !check_attack(given, (gradient_recipe)recipe, err))
        return false;

    /* In epsilons. BIM's and PGD's steps can cross the whole ball, with some to spare. */
    const double path = recipe == RECIPE_BIM || recipe == RECIPE_PGD ? 2.5 : 1;
    given->steps = given->steps ?: recipe == RECIPE_FGSM ? 1 : 10;
    given->step_size = given->step_size ?: given->epsilon * (path / (double)given->steps);
    given->momentum = given->momentum ?: recipe == RECIPE_MIM;
    given->restarts = given->restarts ?: 1;
    *out = (gradient_attack){
        .norm = (norm_kind)norm,
        .epsilon = given->epsilon,
        .step_size = given->step_size,
        .momentum = given->momentum,
        .steps = given->steps,
        .random_start = recipe == RECIPE_PGD,
        .restarts = given->restarts,
    };
    return true;
}

bool check_examples(buckler_examples given, size_t classes, arena *memory, labelled_texts *out,
                    error *err)
{
    *out = (labelled_texts){checked_texts(given.texts, given.count, memory, err),
                            classes > 0 ? given.labels : nullptr, given.count};
    for (size_t i = 0; out->texts && classes > 0 && i < given.count; i++)
        if (!given.labels || (size_t)given.labels[i] >= classes)
            return FAIL(err, ERROR_INPUT, "text %zu has no label from 0 to %zu", i + 1,
                        classes - 1);
    return out->texts;
}
