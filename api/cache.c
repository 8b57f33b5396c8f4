#include "api/status.h"
#include "detect/store.h"

buckler_status buckler_cache_open(const char *path, buckler_cache **out, buckler_error *err)
{
    error cause;
    store *opened;
    const bool ok = store_open(path, &opened, &cause);
    if (!ok)
        store_close(opened);
    *out = ok ? (buckler_cache *)opened : NULL;
    return status_of(ok, &cause, err);
}

void buckler_cache_close(buckler_cache *cache)
{
    store_close((store *)cache);
}
