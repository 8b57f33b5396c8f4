#pragma once

#include <stdlib.h>

/* As getenv, but nullptr for an empty variable too. */
static inline const char *env_value(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : nullptr;
}
