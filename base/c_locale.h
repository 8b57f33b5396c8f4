/* The host program may have set any locale. In some, 0.5 is written 0,5, and I is no capital i. */
#pragma once

#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

/* glibc and musl have it built in, so this cannot fail, and there is nothing to free. */
static inline locale_t c_locale(void)
{
    return newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

/* As vsnprintf. */
[[gnu::format(printf, 3, 0)]] static inline void format_plainly(char *out, size_t size,
                                                                const char *format, va_list args)
{
    locale_t previous = uselocale(c_locale());
    vsnprintf(out, size, format, args);
    uselocale(previous);
}

/* As strcasecmp and strncasecmp. */
static inline int compare_caseless(const char *a, const char *b)
{
    return strcasecmp_l(a, b, c_locale());
}

static inline int compare_caseless_start(const char *a, const char *b, size_t size)
{
    return strncasecmp_l(a, b, size, c_locale());
}
