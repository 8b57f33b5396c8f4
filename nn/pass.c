#include "nn/pass.h"

#include <omp.h>
#include <pthread.h>

/* The scratch of finished passes, its pages still warm. Models take turns, so they all share it. */
static struct {
    pthread_mutex_t lock;
    ARRAY(arena) spare;
    size_t runtimes; /* the last one frees it */
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* A child has none of its parent's threads, and GCC's OpenMP would wait for them for ever. So they
 * are dismissed before a fork, and each process starts new ones when it needs them. */
static void dismiss_threads(void)
{
    omp_pause_resource_all(omp_pause_soft);
}

[[gnu::constructor]] static void prepare_for_forks(void)
{
    pthread_atfork(dismiss_threads, nullptr, nullptr);
}

bool check_threads(int threads, error *err)
{
    return (threads >= 0 && threads <= MAX_THREADS) ||
           FAIL(err, ERROR_USAGE, "%d threads: expected 1 to %d", threads, MAX_THREADS);
}

bool runtime_init(runtime *r, const char *isa, int threads, error *err)
{
    if (!check_threads(threads, err))
        return false;
    *r = (runtime){kernels_find(isa, err), threads > 0 ? threads : omp_get_max_threads()};
    pthread_mutex_lock(&pool.lock);
    pool.runtimes += r->kernels != nullptr;
    pthread_mutex_unlock(&pool.lock);
    return r->kernels;
}

void runtime_free(runtime *r)
{
    pthread_mutex_lock(&pool.lock);
    if (r->kernels && --pool.runtimes == 0) {
        for (size_t i = 0; i < pool.spare.count; i++)
            arena_free(&pool.spare.items[i]);
        array_free(&pool.spare);
    }
    pthread_mutex_unlock(&pool.lock);
}

pass pass_begin(const runtime *r, precision p, int threads)
{
    pass begun = {.kernels = r->kernels, .precision = p, .threads = threads};
    pthread_mutex_lock(&pool.lock);
    if (pool.spare.count > 0)
        begun.scratch = pool.spare.items[--pool.spare.count];
    pthread_mutex_unlock(&pool.lock);
    pass_carries_on(&begun);
    return begun;
}

bool pass_carries_on(pass *p)
{
    p->failed = p->failed || !carry_on(&p->cause);
    return !p->failed;
}

bool pass_end(pass *p, error *err)
{
    error ignored;
    arena_reset(&p->scratch);
    pthread_mutex_lock(&pool.lock);
    if (!array_push(&pool.spare, p->scratch, &ignored))
        arena_free(&p->scratch);
    if (p->failed) /* under the lock, as parallel passes report to one error */
        *err = p->cause;
    pthread_mutex_unlock(&pool.lock);
    return !p->failed;
}

void *pass_alloc(pass *p, size_t count, size_t item_size)
{
    void *items = p->failed ? nullptr : arena_alloc(&p->scratch, count, item_size, &p->cause);
    p->failed = !items;
    return items;
}

size_t *pass_count_up(pass *p, size_t count)
{
    size_t *numbers = pass_alloc(p, count, sizeof *numbers);
    for (size_t i = 0; numbers && i < count; i++)
        numbers[i] = i;
    return numbers;
}

pass pass_fork(const pass *p)
{
    pass forked = pass_begin(&(runtime){p->kernels, 1}, p->precision, 1);
    forked.recording = p->recording;
    forked.learning = p->learning;
    return forked;
}

void pass_join(pass *p, pass *forked)
{
    if (!pass_end(forked, &p->cause))
#pragma omp atomic write
        p->failed = true;
}
