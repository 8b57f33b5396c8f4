#include "api/cache.h"

#include "api/detector.h"
#include "detect/evidence.h"

buckler_status buckler_cache_open(const char *path, buckler_cache **out, buckler_error *err)
{
    error cause;
    store *opened;
    const bool ok = store_open(path, &opened, &cause);
    if (!ok)
        store_close(opened);
    *out = ok ? (buckler_cache *)opened : nullptr;
    return status_of(ok, &cause, err);
}

void buckler_cache_close(buckler_cache *cache)
{
    store_close((store *)cache);
}

static bool ignore(void *, size_t, const finding *, error *)
{
    return true;
}

bool detector_fill_cache(buckler_detector *d, const buckler_text *texts, buckler_partners partners,
                         size_t count, error *err)
{
    arena memory = {};
    text_list checked;
    const bool ok = detector_check_partners(d, partners, err) &&
                    check_pairs(texts, partners, count, &memory, &checked, err) &&
                    detector_examine(d, checked, nullptr, nullptr, ignore, nullptr, err);
    arena_free(&memory);
    return ok;
}

bool cache_export(buckler_cache *cache, const buckler_text *texts, buckler_partners partners,
                  size_t count, buffer *parcel, error *err)
{
    arena memory = {};
    text_list checked;
    store_key *keys = arena_alloc(&memory, count, sizeof *keys, err);
    bool ok = keys && check_pairs(texts, partners, count, &memory, &checked, err);
    for (size_t i = 0; ok && i < count; i++)
        keys[i] = evidence_key(0, unedited_at(checked, i));
    ok = ok && store_export((store *)cache, keys, count, parcel, err);
    arena_free(&memory);
    return ok;
}

bool cache_import(buckler_cache *cache, str parcel, error *err)
{
    return store_import((store *)cache, parcel, err);
}
