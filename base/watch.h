/* Progress and cancellation. A call puts a watch on its thread, so that any loop below it can ask
 * whether to carry on, and the functions in between need no parameter for that. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

typedef struct watch {
    /* Returning false cancels. With nullptr, the thread keeps any watch that it had. */
    bool (*report)(void *context, const char *what, uint64_t done, uint64_t total);
    void *context;
    const char *what;
    size_t total;
    atomic_size_t done;
    bool counts_inputs; /* its units are a model's inputs, so watch_count_inputs advances it */

    struct watch *outer;
    pthread_t owner; /* the only thread that reports */
    double due;
    atomic_bool cancelled;
} watch;

/* Each makes a report. End a watch even if it fails to begin. The second returns `ok`, unless the
 * call was cancelled. */
bool watch_begin(watch *w, error *err);
bool watch_end(watch *w, bool ok, error *err);

/* Reports, if that is due, and fails once the call is cancelled. It costs a few nanoseconds. Hold
 * no lock around it, as the caller's function may use the library. */
bool carry_on(error *err);

void watch_count_inputs(size_t count);

/* For a thread that takes on another's work: it swaps in that one's watch, and then its own. */
watch *watch_here(void);
watch *watch_swap(watch *w);

/* Runs `work` once on each of `threads`, all under this thread's watch. This one goes on reporting
 * until the last has finished. */
void watch_team(int threads, void (*work)(void *context), void *context);
