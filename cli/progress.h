/* How far a long job has come, with its rate and the time left, on a terminal's status line. */
#pragma once

#include "buckler.h"

typedef struct {
    const char *unit; /* "texts"; nullptr for bytes */
    bool visible;
    double started, drawn;
    uint64_t first;       /* what was already done when the timing started */
    uint64_t done, total; /* as the library last reported them */
} progress;

progress progress_start(const char *unit);

/* Whether an update would be drawn now. A job of under half a second shows nothing. */
bool progress_is_due(const progress *p);

/* `total` is 0 if unknown. */
void progress_update(progress *p, const char *what, uint64_t done, uint64_t total);

/* For the library's long calls. */
buckler_progress progress_callback(progress *p);

/* The size of the next batch, up to `most`. Batches grow while they are quick, so that slow work is
 * shown and saved every few seconds, and fast work keeps all threads busy. */
size_t next_batch_size(size_t size, double seconds_taken, size_t most);
