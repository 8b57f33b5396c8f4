/* The readers that are fuzzed. An input is a bundle of files, each of which starts with
 * BUNDLE_MARK, its name and a line break. fuzz_seeds.py writes them. */
#pragma once

#include "base/error.h"
#include "base/str.h"

#define BUNDLE_MARK "\n--8<--"

typedef struct {
    const char *name;
    /* Reads the files of `folder`, of which `first` is a path, and uses what they hold. */
    bool (*read)(const char *folder, const char *first, error *err);
} fuzz_target;

/* nullptr if there is none. Some read the models that $FUZZ_MODELS holds. */
const fuzz_target *find_target(const char *name);

/* Whether the target accepts the bundle. It aborts if the target fails without saying why. */
bool try_bundle(const fuzz_target *target, str bundle, error *err);
