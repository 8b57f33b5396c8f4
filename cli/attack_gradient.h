/* The attack command for fgsm, bim, mim and pgd: a table of accuracy against epsilon. */
#pragma once

#include "cli/options.h"

extern const flag_group gradient_check_flags;

bool attack_with_gradients(const options *o, const char *recipe, error *err);
