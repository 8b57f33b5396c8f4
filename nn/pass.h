/* Where layers run. A runtime belongs to a model and is shared; a pass belongs to one thread. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/random.h"
#include "base/watch.h"
#include "kernels/kernels.h"

enum { MAX_THREADS = 1024 };

/* 0 stands for OpenMP's count. */
bool check_threads(int threads, error *err);

typedef struct {
    const kernel_set *kernels;
    int threads;
} runtime;

/* nullptr and 0 choose the fastest instruction set and OpenMP's thread count. */
bool runtime_init(runtime *r, const char *isa, int threads, error *err);
void runtime_free(runtime *r); /* accepts a zeroed runtime */

/* Failure sticks: afterwards layers do nothing and return empty tensors, so a model's forward code
 * has no checks but pass_end's. */
typedef struct {
    const kernel_set *kernels;
    precision precision;
    int threads;    /* that share each layer's work */
    bool recording; /* a backward pass follows, so layers keep what it needs */
    bool learning;  /* backward also adds to the weights' gradients, not only the inputs' */
    rng *random;    /* for dropout, which is off without it */
    /* A pass may run a part of its examples, even none, and leave so many on each side to other
     * processes. Those lie beside its own in memory, and it draws what the whole pass would. */
    struct {
        size_t before, after;
    } omitted;
    arena scratch;
    bool failed;
    error cause;
} pass;

pass pass_begin(const runtime *r, precision p, int threads);
bool pass_end(pass *p, error *err);

/* False once it has failed, which it does here or in pass_begin if the call has been cancelled. */
bool pass_carries_on(pass *p);

/* Lives until the pass ends or its scratch is rewound. nullptr once the pass has failed. */
void *pass_alloc(pass *p, size_t count, size_t item_size);

/* The numbers from 0 to count - 1, likewise. */
size_t *pass_count_up(pass *p, size_t count);

/* For threads that share a layer by whole tasks: each forks a single-threaded pass with scratch of
 * its own, and joins it when it is done. A failure goes back to `p`. */
pass pass_fork(const pass *p);
void pass_join(pass *p, pass *forked);
