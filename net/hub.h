/* Asking the hub about one model's files: redirects, retries, and who is shown the token. */
#pragma once

#include "net/http.h"

typedef struct {
    arena *memory; /* of all strings here and in a hub_file */
    const char *model;
    const char *endpoint;
    const char *token;    /* may be NULL */
    const char *revision; /* "main", until the first answer says which commit that is */
    long head_patience, body_patience; /* seconds */
    watcher watcher;
    http_session session;
} hub;

/* Reads the environment, and makes no request. `model` is "owner/model". */
bool hub_open(hub *h, const char *model, arena *memory, const buckler_progress *progress,
              error *err);
void hub_close(hub *h); /* accepts a zeroed hub */

typedef struct {
    const char *name;
    const char *etag; /* a plain name, or NULL if the model has no such file */
    uint64_t size;
} hub_file;

bool hub_describe(hub *h, const char *name, hub_file *file, error *err);

/* Brings the file that is open at `fd` to its full size, going on from what it holds. */
bool hub_fetch(hub *h, const hub_file *file, int fd, error *err);
