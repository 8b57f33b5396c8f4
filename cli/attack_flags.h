/* The flags of a gradient attack, which attack and train share. */
#pragma once

#include "buckler.h"
#include "cli/options.h"

#define GRADIENT_RECIPES "fgsm|bim|mim|pgd"

extern const flag_group gradient_attack_flags;

typedef ARRAY(buckler_gradient_attack) gradient_attack_array;

/* Appends one for each epsilon, with its defaults filled in. */
bool read_gradient_attacks(const options *o, const char *recipe, gradient_attack_array *attacks,
                           error *err);
