/* A word's nearest vectors by cosine: found by comparing it with all, the first time, and kept. */
#include <stdatomic.h>

#include "base/each.h"
#include "base/numbers.h"
#include "io/word_vectors.h"
#include "lexicon/source.h"
#include "lexicon/vector_store.h"

typedef struct {
    uint32_t id;
    float cosine;
} neighbour;

typedef struct {
    size_t count;
    neighbour items[MOST_NEIGHBOURS]; /* nearest first; of equals, the earlier in the file */
} neighbourhood;

typedef struct {
    thesaurus base;
    const kernel_set *kernels;
    vector_store store;
    _Atomic(neighbourhood *) *known; /* by word; nullptr until it is asked for */
} vector_thesaurus;

static void consider(neighbourhood *nearest, neighbour candidate)
{
    size_t at = nearest->count;
    if (at < MOST_NEIGHBOURS)
        nearest->count++;
    else if (candidate.cosine <= nearest->items[--at].cosine)
        return;
    for (; at > 0 && nearest->items[at - 1].cosine < candidate.cosine; at--)
        nearest->items[at] = nearest->items[at - 1];
    nearest->items[at] = candidate;
}

/* A block's cosines are its rows, one for each dimension, mixed by the word's own vector. */
static void scan(const vector_thesaurus *t, size_t word, neighbourhood *nearest)
{
    const vector_store *s = &t->store;
    float vector[VECTOR_MAX_WIDTH], cosines[BLOCK_WORDS];
    const float *rows[VECTOR_MAX_WIDTH];
    for (size_t d = 0; d < s->width; d++)
        vector[d] = s->blocks[block_offset(s->width, word, d)];
    for (size_t first = 0; first < s->words.count; first += BLOCK_WORDS) {
        for (size_t d = 0; d < s->width; d++)
            rows[d] = s->blocks + block_offset(s->width, first, d);
        t->kernels->mix(rows, vector, s->width, BLOCK_WORDS, cosines);
        for (size_t id = first; id < min_size(first + BLOCK_WORDS, s->words.count); id++)
            if (id != word)
                consider(nearest, (neighbour){(uint32_t)id, cosines[id - first]});
    }
}

/* Threads that race for a word find the same, and keep the winner's. nullptr without memory. */
static const neighbourhood *neighbourhood_of(const vector_thesaurus *t, size_t word)
{
    neighbourhood *kept = atomic_load(&t->known[word]);
    neighbourhood *fresh = kept ? nullptr : calloc(1, sizeof *fresh);
    if (!fresh)
        return kept;
    scan(t, word, fresh);
    if (atomic_compare_exchange_strong(&t->known[word], &kept, fresh))
        return fresh;
    free(fresh);
    return kept;
}

static bool find(const thesaurus *base, const synonym_search *search, error *err)
{
    const vector_thesaurus *t = (const vector_thesaurus *)base;
    const int32_t word = map_get(&t->store.ids, search->lower);
    if (word == MAP_ABSENT)
        return true;
    const neighbourhood *nearest = neighbourhood_of(t, (size_t)word);
    if (!nearest)
        return FAIL_MEMORY(err);
    ARRAY_EACH (n, nearest)
        if (!search_offer(search, (synonym){t->store.words.items[n->id], n->cosine}, err))
            return false;
    return true;
}

static uint64_t fingerprint(const thesaurus *base)
{
    return vector_store_fingerprint(&((const vector_thesaurus *)base)->store);
}

static void release(thesaurus *base)
{
    vector_thesaurus *t = (vector_thesaurus *)base;
    for (size_t i = 0; t->known && i < t->store.words.count; i++)
        free(t->known[i]);
    free((void *)t->known);
    vector_store_free(&t->store);
}

thesaurus *thesaurus_open_vectors(const char *path, const kernel_set *kernels, error *err)
{
    vector_thesaurus *t =
        thesaurus_new(sizeof *t, (thesaurus){THESAURUS_VECTORS, find, fingerprint, release}, err);
    if (!t || !vector_store_open(&t->store, path, err))
        return thesaurus_if(false, (thesaurus *)t);
    t->kernels = kernels;
    t->known = calloc(t->store.words.count, sizeof *t->known);
    return thesaurus_if(t->known || FAIL_MEMORY(err), &t->base);
}
