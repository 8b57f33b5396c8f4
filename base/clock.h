#pragma once

#include <time.h>

static inline double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Seconds from an arbitrary start, for measuring durations. */
static inline double clock_seconds(void)
{
    return seconds_on(CLOCK_MONOTONIC);
}

/* The same to a few milliseconds, and cheap enough for an inner loop. */
static inline double clock_coarse_seconds(void)
{
    return seconds_on(CLOCK_MONOTONIC_COARSE);
}

/* The same in the process's own time, summed over its threads. Other programs do not inflate it. */
static inline double clock_processor_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}
