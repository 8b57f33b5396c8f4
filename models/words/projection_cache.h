/* Keeps words' projections from one query to the next, in bounded memory. Threads share it. */
#pragma once

#include <pthread.h>

#include "models/words/network.h"

/* A zeroed one can be freed. */
typedef struct {
    const word_net *net;
    pthread_mutex_t lock;
    const float **by_id; /* nullptr for a word that is not kept */
    size_t words;
    tensor room; /* its pages are touched only as rows are taken */
    size_t taken, readers;
    bool full;
} projection_cache;

/* The net's weights must not change afterwards. */
bool projection_cache_init(projection_cache *c, const word_net *net, size_t most_bytes,
                           arena *memory, error *err);
void projection_cache_free(projection_cache *c);

/* The batch's logits. */
tensor projection_cache_classify(pass *p, projection_cache *c, const word_batch *b);
