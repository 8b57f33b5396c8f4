/* Data sets by name, for the commands that read them. */
#pragma once

#include "base/arena.h"
#include "buckler.h"

/* Downloads it, saying so, if the data folder lacks it. */
bool obtain_resource(const char *name, buckler_resource_paths *paths, error *err);

typedef struct {
    const char *train, *test;
} data_set_paths;

/* The files of a set such as "ag_news", which is downloaded if the data folder lacks it. The paths
 * live in `memory`. */
bool find_data_set(const char *name, arena *memory, data_set_paths *paths, error *err);
