#include "models/words/projection_cache.h"

#include "base/numbers.h"

bool projection_cache_init(projection_cache *c, const word_net *net, size_t most_bytes,
                           arena *memory, error *err)
{
    const size_t words = net->table.table->shape[0], size = net->projection.rows;
    const size_t rows = min_size(words, most_bytes / (size * sizeof(float)));
    *c = (projection_cache){
        .net = net,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .by_id = arena_zalloc(memory, words, sizeof *c->by_id, err),
        .words = words,
        .room = {arena_alloc(memory, rows, size * sizeof(float), err), rows, size},
    };
    return c->by_id && c->room.data;
}

void projection_cache_free(projection_cache *c)
{
    if (c->net)
        pthread_mutex_destroy(&c->lock);
}

/* The words of a batch that the cache lacks. */
typedef struct {
    int32_t *ids;
    const float **projections;
    size_t count;
    float *room; /* in the cache, or nullptr if that is full */
} newcomers;

/* A full cache starts afresh, as soon as nobody is reading it. */
static void enter(projection_cache *c, const word_batch *b, newcomers *n)
{
    pthread_mutex_lock(&c->lock);
    if (c->readers++ == 0 && c->full) {
        memset(c->by_id, 0, c->words * sizeof *c->by_id);
        c->taken = c->full = 0;
    }
    for (size_t row = 0; row < b->row_count; row++)
        if (!(b->projections[row] = c->by_id[b->ids[row]]))
            n->ids[n->count++] = b->ids[row];
    if (n->count <= c->room.rows - c->taken) {
        n->room = tensor_row(c->room, c->taken);
        c->taken += n->count;
    } else {
        c->full = true;
    }
    pthread_mutex_unlock(&c->lock);
}

/* Threads that miss one word at once both compute it, and get the same bits. */
static void publish(projection_cache *c, const newcomers *n)
{
    pthread_mutex_lock(&c->lock);
    for (size_t i = 0; i < n->count; i++)
        c->by_id[n->ids[i]] = n->projections[i];
    pthread_mutex_unlock(&c->lock);
}

static void leave(projection_cache *c)
{
    pthread_mutex_lock(&c->lock);
    c->readers--;
    pthread_mutex_unlock(&c->lock);
}

static void project(pass *p, projection_cache *c, const word_batch *b, const newcomers *n)
{
    float *to = n->room ? n->room : tensor_new(p, n->count, c->room.columns).data;
    word_net_project(p, c->net, word_net_embed(p, c->net, n->ids, n->count), to, n->projections);
    if (p->failed)
        return;
    for (size_t row = 0, i = 0; row < b->row_count; row++)
        if (!b->projections[row])
            b->projections[row] = n->projections[i++];
    if (n->room)
        publish(c, n);
}

tensor projection_cache_classify(pass *p, projection_cache *c, const word_batch *b)
{
    newcomers n = {.ids = pass_alloc(p, b->row_count, sizeof *n.ids),
                   .projections = pass_alloc(p, b->row_count, sizeof *n.projections)};
    if (p->failed)
        return (tensor){};
    enter(c, b, &n);
    if (n.count > 0)
        project(p, c, b, &n);
    const tensor logits = word_net_classify(p, c->net, b);
    leave(c);
    return logits;
}
