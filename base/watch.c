#include "base/watch.h"

#include <omp.h>
#include <time.h>

#include "base/clock.h"
#include "base/numbers.h"

static constexpr double seconds_between_reports = 0.05;

static thread_local watch *current;

watch *watch_here(void)
{
    return current;
}

watch *watch_swap(watch *w)
{
    watch *before = current;
    current = w;
    return before;
}

static void report(watch *w)
{
    current = nullptr; /* for any calls that the caller's function makes */
    w->cancelled = !w->report(w->context, w->what, min_size(w->done, w->total), w->total);
    current = w;
    w->due = clock_coarse_seconds() + seconds_between_reports;
}

static bool is_wanted(const watch *w, error *err)
{
    return !w->cancelled || FAIL(err, ERROR_CANCELLED, "%s was cancelled", w->what);
}

bool watch_begin(watch *w, error *err)
{
    w->outer = current;
    w->owner = pthread_self();
    if (w->report)
        report(w);
    return is_wanted(w, err);
}

bool watch_end(watch *w, bool ok, error *err)
{
    w->done = w->total;
    if (ok && w->report && !w->cancelled)
        report(w);
    current = w->outer;
    return is_wanted(w, err) && ok;
}

bool carry_on(error *err)
{
    watch *w = current;
    if (!w)
        return true;
    if (!w->cancelled && pthread_equal(pthread_self(), w->owner) &&
        clock_coarse_seconds() >= w->due)
        report(w);
    return is_wanted(w, err);
}

void watch_count_inputs(size_t count)
{
    if (current && current->counts_inputs)
        current->done += count;
}

void watch_team(int threads, void (*work)(void *context), void *context)
{
    watch *shared = current;
    atomic_int finished = 0;
#pragma omp parallel num_threads(threads)
    {
        watch *own = watch_swap(shared);
        work(context);
        finished++;
        error ignored; /* watch_end says the same */
        while (own && finished < omp_get_num_threads() && carry_on(&ignored))
            nanosleep(&(struct timespec){.tv_nsec = 1000000}, nullptr);
        watch_swap(own);
    }
}
