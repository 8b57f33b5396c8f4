/* Between the public API's types and the library's own. */
#pragma once

#include <string.h>

#include "base/error.h"
#include "base/str.h"
#include "buckler.h"

_Static_assert((int)BUCKLER_ERROR_CANCELLED == (int)ERROR_CANCELLED, "statuses mirror error kinds");
_Static_assert(sizeof(buckler_error) == sizeof((error){0}.message), "messages are copied whole");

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

/* Fails if the caller cancels. `progress` may be NULL or zeroed. */
static inline bool report_progress(const buckler_progress *progress, const char *what, size_t done,
                                   size_t total, error *err)
{
    return !progress || !progress->report ||
           progress->report(progress->context, what, done, total) ||
           FAIL(err, ERROR_CANCELLED, "%s was cancelled", what);
}

static inline str str_of_text(buckler_text text)
{
    return (str){text.data ? text.data : "", text.size};
}
