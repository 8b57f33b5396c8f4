/* buckler attack, with a recipe for texts. */
#pragma once

#include "buckler.h"
#include "cli/options.h"

/* The spelling of --output that makes it a CSV whatever its name. */
#define LOG_TO_CSV "log-to-csv"

bool attack_texts(const options *given, buckler_recipe recipe, error *err);
