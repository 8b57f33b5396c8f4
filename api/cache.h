/* For processes that share the work of filling one cache. */
#pragma once

#include "base/array.h"
#include "buckler.h"

/* Works out what the detector asks about the texts, even before it has learned from attacks. */
bool detector_fill_cache(buckler_detector *d, const buckler_text *texts, buckler_partners partners,
                         size_t count, error *err);

/* Appends all that the cache holds about the texts, for another process to import. */
bool cache_export(buckler_cache *cache, const buckler_text *texts, buckler_partners partners,
                  size_t count, buffer *parcel, error *err);
bool cache_import(buckler_cache *cache, str parcel, error *err);
