#include "nn/pass.h"

#include <omp.h>

bool runtime_init(runtime *r, const char *isa, int threads, error *err)
{
    if (threads < 0 || threads > MAX_THREADS)
        return FAIL(err, ERROR_USAGE, "%d threads: expected 1 to %d", threads, MAX_THREADS);
    *r = (runtime){.kernels = kernels_find(isa, err),
                   .threads = threads > 0 ? threads : omp_get_max_threads(),
                   .lock = PTHREAD_MUTEX_INITIALIZER};
    return r->kernels;
}

void runtime_free(runtime *r)
{
    for (size_t i = 0; i < r->spare.count; i++)
        arena_free(&r->spare.items[i]);
    array_free(&r->spare);
}

pass pass_begin(runtime *r, precision p, int threads)
{
    pass begun = {.owner = r, .kernels = r->kernels, .precision = p, .threads = threads};
    pthread_mutex_lock(&r->lock);
    if (r->spare.count > 0)
        begun.scratch = r->spare.items[--r->spare.count];
    pthread_mutex_unlock(&r->lock);
    return begun;
}

bool pass_end(pass *p, error *err)
{
    error ignored;
    arena_reset(&p->scratch);
    pthread_mutex_lock(&p->owner->lock);
    if (!array_push(&p->owner->spare, p->scratch, &ignored))
        arena_free(&p->scratch);
    if (p->failed) /* under the lock, as parallel passes report to one error */
        *err = p->cause;
    pthread_mutex_unlock(&p->owner->lock);
    return !p->failed;
}

void *pass_alloc(pass *p, size_t count, size_t item_size)
{
    void *items = p->failed ? NULL : arena_alloc(&p->scratch, count, item_size, &p->cause);
    p->failed = !items;
    return items;
}
