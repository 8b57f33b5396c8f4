/* Seeded random numbers (SplitMix64). Randomness is always an argument: `rng r = {seed}`. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} rng;

uint64_t rng_next(rng *r);

/* One of many independent streams from a seed, such as one for each step. */
rng rng_stream(uint64_t seed, uint64_t index);

/* Uniform in [0, bound). */
size_t rng_below(rng *r, size_t bound);

/* Fills `order` with 0 to count - 1, shuffled. */
void rng_permutation(rng *r, size_t *order, size_t count);

/* Uniform in [0, 1). */
double rng_uniform(rng *r);

/* Standard normal. */
double rng_normal(rng *r);
