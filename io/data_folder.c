#include "io/data_folder.h"

#include "base/environment.h"

const char *cache_path(arena *memory, const char *name, error *err)
{
    const char *caches = env_value("XDG_CACHE_HOME"), *home = env_value("HOME");
    if (caches && caches[0] == '/') /* XDG's rules ignore a relative path */
        return arena_format(memory, err, "%s/buckler/%s", caches, name);
    if (home)
        return arena_format(memory, err, "%s/.cache/buckler/%s", home, name);
    error_set(err, ERROR_IO, "no home folder to keep %s in: set XDG_CACHE_HOME", name);
    return nullptr;
}

const char *data_path(arena *memory, const char *name, error *err)
{
    const char *folder = env_value("BUCKLER_DATA") ?: cache_path(memory, "data", err);
    return folder ? arena_format(memory, err, "%s/%s", folder, name) : nullptr;
}
