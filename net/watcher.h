/* The caller's progress callback, together with the figures that it is shown. */
#pragma once

#include <time.h>

#include "base/error.h"
#include "buckler.h"

typedef struct {
    const buckler_progress *progress; /* may be nullptr */
    const char *what;
    uint64_t done, total;
} watcher;

/* Fails when the caller cancels. */
static inline bool watcher_report(const watcher *w, error *err)
{
    const buckler_progress *p = w->progress;
    return !p || !p->report || p->report(p->context, w->what, w->done, w->total) ||
           FAIL(err, ERROR_CANCELLED, "cancelled");
}

/* Sleeps, while giving the caller the chance to cancel. */
static inline bool watcher_wait(const watcher *w, long tenths_of_seconds, error *err)
{
    for (long i = 0; i < tenths_of_seconds; i++) {
        if (!watcher_report(w, err))
            return false;
        nanosleep(&(struct timespec){.tv_nsec = 100 * 1000 * 1000}, nullptr);
    }
    return true;
}
