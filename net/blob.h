/* Putting one of the hub's files into the cache, as huggingface_hub does and under its lock. */
#pragma once

#include "net/hub.h"

/* Folders that exist. */
typedef struct {
    const char *locks, *blobs, *snapshot;
} cache_folders;

/* The file appears in the snapshot only once it is whole and verified. An interrupted download
 * stays in blobs/ETAG.incomplete, and the next one goes on from there. */
bool blob_store(hub *h, const hub_file *file, const cache_folders *cache, error *err);
