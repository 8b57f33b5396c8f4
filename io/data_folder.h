/* The folder of data sets, lexicons and TextAttack's word models. */
#pragma once

#include "base/arena.h"

/* `name` under $BUCKLER_DATA, or else under buckler/data in the user's cache. The path lives in
 * `memory` and need not exist. nullptr on failure. */
const char *data_path(arena *memory, const char *name, error *err);

/* Likewise `name` under buckler in the user's cache. */
const char *cache_path(arena *memory, const char *name, error *err);
