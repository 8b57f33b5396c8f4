#include "models/logit_cache.h"

#include <stdlib.h>
#include <sys/random.h>
#include <xxhash.h>

#include "base/numbers.h"

enum { CACHE_BYTES = 8 << 20 };

bool logit_cache_init(logit_cache *c, size_t outputs, error *err)
{
    *c = (logit_cache){.lock = PTHREAD_MUTEX_INITIALIZER, .outputs = outputs};
    if (getrandom(&c->seed, sizeof c->seed, 0) < 0)
        return FAIL_ERRNO(err, "getrandom");
    c->slots = divide_up(CACHE_BYTES, sizeof *c->keys + outputs * sizeof *c->logits);
    c->keys = calloc(c->slots, sizeof *c->keys);
    c->logits = calloc(c->slots, outputs * sizeof *c->logits);
    return (c->keys && c->logits) || FAIL_MEMORY(err);
}

void logit_cache_free(logit_cache *c)
{
    free(c->keys);
    free(c->logits);
}

/* Not by the next seed: under it, XXH3 can give a similar input the key of an old one. */
void logit_cache_clear(logit_cache *c)
{
    c->generation++;
}

cache_key logit_cache_key(const logit_cache *c, precision p, str input)
{
    const XXH128_hash_t hash = XXH3_128bits_withSeed(input.data, input.size, c->seed);
    return (cache_key){hash.low64 + p, hash.high64 + c->generation};
}

bool logit_cache_get(logit_cache *c, cache_key key, float *logits)
{
    const size_t slot = key.low % c->slots;
    pthread_mutex_lock(&c->lock);
    const bool found = c->keys[slot].low == key.low && c->keys[slot].high == key.high;
    if (found)
        memcpy(logits, c->logits + slot * c->outputs, c->outputs * sizeof *logits);
    pthread_mutex_unlock(&c->lock);
    return found;
}

void logit_cache_put(logit_cache *c, cache_key key, const float *logits)
{
    const size_t slot = key.low % c->slots;
    pthread_mutex_lock(&c->lock);
    c->keys[slot] = key;
    memcpy(c->logits + slot * c->outputs, logits, c->outputs * sizeof *logits);
    pthread_mutex_unlock(&c->lock);
}
