/* Files that count as downloaded only once they are whole and verified. */
#pragma once

#include "net/hub.h"

/* Completes and verifies the file at `path`, going on from what an earlier run left there. A file
 * that fails its hash is removed. */
bool blob_complete(client *c, const remote_file *file, const char *path, error *err);

/* Waits for the lock. Gives a descriptor that holds it until it is closed, or -1. */
int lock_take(const char *path, const watcher *w, error *err);

/* Folders that exist. */
typedef struct {
    const char *locks, *blobs, *snapshot;
} cache_folders;

/* Puts one of the hub's files into the cache, as huggingface_hub does and under its lock. An
 * interrupted download stays in blobs/ETAG.incomplete. */
bool blob_store(hub *h, const hub_file *file, const cache_folders *cache, error *err);
