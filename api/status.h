/* Between the public API's types and the library's own. */
#pragma once

#include <string.h>

#include "base/error.h"
#include "base/str.h"
#include "base/watch.h"
#include "buckler.h"

static_assert((int)BUCKLER_ERROR_CANCELLED == (int)ERROR_CANCELLED, "statuses mirror error kinds");
static_assert(sizeof(buckler_error) == sizeof((error){}.message), "messages are copied whole");

/* Ends a public call. */
static inline buckler_status status_of(bool ok, const error *cause, buckler_error *err)
{
    if (ok)
        return BUCKLER_OK;
    if (err)
        memcpy(err->message, cause->message, sizeof err->message);
    return (buckler_status)cause->kind;
}

/* The way back, for `succeeded(buckler_call(..., &cause), &cause, err)`. */
static inline bool succeeded(buckler_status status, const buckler_error *cause, error *err)
{
    return status == BUCKLER_OK || FAIL(err, (error_kind)status, "%s", cause->message);
}

/* Ready for watch_begin. `progress` may be nullptr or zeroed. */
static inline watch watch_for(const buckler_progress *progress, const char *what, size_t total)
{
    const buckler_progress given = progress ? *progress : (buckler_progress){};
    return (watch){given.report, given.context, what, .total = total};
}

/* The same for a call that hands its texts straight to a model. */
static inline watch watch_for_inputs(const buckler_progress *progress, const char *what,
                                     size_t total)
{
    watch w = watch_for(progress, what, total);
    w.counts_inputs = true;
    return w;
}

/* For work that counts by itself, and takes a function to tell: `context` is the watch. */
static inline bool watch_advance(void *context, size_t done, size_t total, error *err)
{
    watch *w = context;
    w->done = done;
    w->total = total;
    return carry_on(err);
}

static inline str str_of_text(buckler_text text)
{
    return (str){text.data ? text.data : "", text.size};
}
