#include "io/data_folder.h"

#include "io/hub_settings.h"

const char *data_path(arena *memory, const char *name, error *err)
{
    const char *chosen = hub_variable("BUCKLER_DATA"), *caches = hub_variable("XDG_CACHE_HOME");
    const char *home = hub_variable("HOME");
    if (chosen)
        return arena_format(memory, err, "%s/%s", chosen, name);
    if (caches && caches[0] == '/') /* XDG's rules ignore a relative path */
        return arena_format(memory, err, "%s/buckler/data/%s", caches, name);
    if (home)
        return arena_format(memory, err, "%s/.cache/buckler/data/%s", home, name);
    error_set(err, ERROR_IO, "no home folder to keep data in: set BUCKLER_DATA");
    return NULL;
}
