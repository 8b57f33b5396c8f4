/* Gradient attacks on a whole set of examples: cut into passes, and shared among threads. */
#pragma once

#include "attacks/gradient.h"

typedef struct {
    /* Called on the calling thread. To stop the attack, it fills `err` and returns false. */
    bool (*report)(void *context, size_t done, size_t total, error *err);
    void *context;
} attack_watcher;

/* Fills fates[attack_count, examples.count]. */
bool measure_robustness(const attacker *a, const gradient_attack *attacks, size_t attack_count,
                        example_list examples, attack_watcher watcher, fate *fates, error *err);
