/* Making a resource's files out of its sources, in a folder that nobody else reads. */
#pragma once

#include "net/loose_texts.h"
#include "net/watcher.h"

typedef struct {
    const resource *resource;
    const char *folder;
    sink sinks[MAX_PRODUCTS];
    loose_texts loose;
    buffer member;
} conversion;

/* `folder` exists and is empty. The caller frees the conversion. */
conversion conversion_start(const resource *r, const char *folder);

/* Takes what it needs from one source, which has been fetched to `path`. */
bool conversion_add(conversion *c, const source *from, const char *path, watcher w, error *err);

/* Succeeds once every file is on the disk, and has the expected number of rows. */
bool conversion_finish(conversion *c, error *err);

void conversion_free(conversion *c);
