#include "cli/attack_flags.h"

#include <math.h>

#include "cli/models.h"

static const flag flag_epsilon = {
    .name = "epsilon",
    .argument = "SIZE",
    .help =
        "how far the inputs may move, as in 0.03 or 8/255. attack takes several, between commas",
};
static const flag flag_norm = {
    .name = "norm",
    .kind = FLAG_CHOICE,
    .argument = "linf|l2",
    .help = "that distance is the largest change, or the Euclidean one; by default linf",
};
static const flag flag_steps = {
    .name = "steps",
    .kind = FLAG_INTEGER,
    .argument = "N",
    .help = "by default 10, and for fgsm 1",
    .least = 1,
    .most = 999999,
};
static const flag flag_step_size = {
    .name = "step-size",
    .argument = "SIZE",
    .help = "by default 2.5 epsilon / steps, and for mim epsilon / steps",
};
static const flag flag_momentum = {
    .name = "momentum",
    .argument = "X",
    .help = "of mim; by default 1",
};
static const flag flag_restarts = {
    .name = "restarts",
    .kind = FLAG_INTEGER,
    .argument = "N",
    .help = "pgd's runs, each from another random start; by default 1",
    .least = 1,
    .most = 999999,
};
const flag_group gradient_attack_flags = {
    "Gradient attack",
    FLAGS(&flag_epsilon, &flag_norm, &flag_steps, &flag_step_size, &flag_momentum, &flag_restarts),
};

bool refuse_flags(const options *o, const flag_group *group, const char *recipe, error *err)
{
    for (const flag *const *f = group->flags; *f; f++)
        if (option_given(o, *f))
            return FAIL(err, ERROR_USAGE, "--%s does not apply to %s", (*f)->name, recipe);
    return true;
}

bool find_text_recipe(const char *name, buckler_recipe *out, error *err)
{
    buckler_error cause;
    return buckler_recipe_find(name, out, &cause) == BUCKLER_OK ||
           FAIL(err, ERROR_USAGE, "%s, or " GRADIENT_RECIPES, cause.message);
}

/* Reads a number or a fraction off the front of *text. NAN if there is none. */
static double take_fraction(const char **text)
{
    char *end;
    double value = strtod(*text, &end);
    if (end == *text)
        return NAN;
    if (*end == '/')
        value /= strtod(end + 1, &end);
    *text = end;
    return isfinite(value) ? value : NAN;
}

/* Zero, which asks for the default, if the flag is not given. */
static bool read_positive(const options *o, const flag *f, double *value, error *err)
{
    const char *given = option_text(o, f), *rest = given;
    *value = given ? take_fraction(&rest) : 0;
    return !given || (*value > 0 && !*rest) ||
           FAIL(err, ERROR_USAGE, "--%s is '%s', expected a number or a fraction above 0", f->name,
                given);
}

bool read_gradient_attacks(const options *o, const char *recipe, gradient_attack_array *attacks,
                           error *err)
{
    const char *epsilons = option_text(o, &flag_epsilon);
    if (!epsilons)
        return FAIL(err, ERROR_USAGE, "%s needs --epsilon, as in --epsilon 8/255", recipe);
    buckler_gradient_attack common = {
        .recipe = recipe,
        .norm = option_text(o, &flag_norm),
        .steps = option_integer(o, &flag_steps),
        .restarts = option_integer(o, &flag_restarts),
    };
    if (!read_positive(o, &flag_step_size, &common.step_size, err) ||
        !read_positive(o, &flag_momentum, &common.momentum, err))
        return false;

    for (const char *rest = epsilons;; rest++) {
        buckler_gradient_attack attack = common;
        attack.epsilon = take_fraction(&rest);
        if (!(attack.epsilon >= 0) || (*rest && *rest != ','))
            return FAIL(err, ERROR_USAGE, "--epsilon is '%s', expected sizes such as 0.03 or 8/255",
                        epsilons);
        buckler_error cause;
        if (!succeeded(buckler_gradient_attack_settle(&attack, &cause), &cause, err) ||
            !array_push(attacks, attack, err))
            return false;
        if (!*rest)
            return true;
    }
}
