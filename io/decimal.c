#include "io/decimal.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/c_locale.h"

double decimal_parse(const char *text, char **end)
{
    locale_t previous = uselocale(c_locale());
    const double value = strtod(text, end);
    uselocale(previous);
    return value;
}

decimal decimal_format(double value, bool single)
{
    decimal out;
    locale_t previous = uselocale(c_locale());
    for (int digits = single ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(out.text, sizeof out.text, "%.*g", digits, value);
        const double read = strtod(out.text, nullptr);
        if ((single ? (float)read : read) == value)
            break;
    }
    uselocale(previous);
    return out;
}
