#pragma once

#include <time.h>

/* Seconds from an arbitrary start, for measuring durations. */
static inline double clock_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* The same in the process's own time, summed over its threads. Other programs do not inflate it. */
static inline double clock_processor_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}
