#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/c_locale.h"

void error_set(error *err, error_kind kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    format_plainly(err->message, sizeof err->message, format, args);
    va_end(args);
    err->kind = kind;
}

void error_locate(error *err, const char *format, ...)
{
    const error cause = *err;
    char where[sizeof err->message];
    va_list args;
    va_start(args, format);
    vsnprintf(where, sizeof where, format, args);
    va_end(args);
    error_set(err, cause.kind, "%s: %s", where, cause.message);
}

void error_list(error *err, size_t index, const char *item)
{
    const size_t size = strlen(err->message);
    snprintf(err->message + size, sizeof err->message - size, "%s %s", index > 0 ? "," : "", item);
}

void error_from_errno(error *err, const char *path)
{
    error_set(err, errno == ENOMEM ? ERROR_MEMORY : ERROR_IO, "%s: %s", path, strerror(errno));
}
