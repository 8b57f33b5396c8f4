/* Recent answers, in a fixed amount of memory. Threads may share it. */
#pragma once

#include <pthread.h>
#include <stdint.h>

#include "base/error.h"
#include "base/str.h"
#include "kernels/kernels.h"

/* A 128-bit hash stands for the input. Its seed is secret, so collisions cannot be prepared. */
typedef struct {
    uint64_t low, high;
} cache_key;

typedef struct {
    pthread_mutex_t lock;
    uint64_t seed, generation;
    size_t slots, outputs;
    cache_key *keys; /* [slots]; a new entry replaces whatever has its slot */
    float *logits;   /* [slots, outputs] */
} logit_cache;

bool logit_cache_init(logit_cache *c, size_t outputs, error *err);
void logit_cache_free(logit_cache *c); /* accepts a zeroed cache */

/* While no thread uses it. */
void logit_cache_clear(logit_cache *c);

cache_key logit_cache_key(const logit_cache *c, precision p, str input);
bool logit_cache_get(logit_cache *c, cache_key key, float *logits);
void logit_cache_put(logit_cache *c, cache_key key, const float *logits);
