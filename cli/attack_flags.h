/* The choice of a recipe and the flags of a gradient attack, which attack and train share. */
#pragma once

#include "buckler.h"
#include "cli/options.h"

#define GRADIENT_RECIPES "fgsm|bim|mim|pgd"

extern const flag_group gradient_attack_flags;

/* Fails if one of them is given. */
bool refuse_flags(const options *o, const flag_group *group, const char *recipe, error *err);

/* For a name that is no gradient attack's. */
bool find_text_recipe(const char *name, buckler_recipe *out, error *err);

typedef ARRAY(buckler_gradient_attack) gradient_attack_array;

/* Appends one for each epsilon, with its defaults filled in. */
bool read_gradient_attacks(const options *o, const char *recipe, gradient_attack_array *attacks,
                           error *err);
