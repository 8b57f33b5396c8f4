/* Asking the hub about one model's files. */
#pragma once

#include "net/client.h"

typedef struct {
    client client; /* its memory holds all strings here and in a hub_file */
    const char *model;
    const char *endpoint;
    const char *revision; /* "main", until the first answer says which commit that is */
    long head_patience;   /* seconds */
} hub;

/* Reads the environment, and makes no request. `model` is "owner/model". */
bool hub_open(hub *h, const char *model, arena *memory, const buckler_progress *progress,
              error *err);
void hub_close(hub *h); /* accepts a zeroed hub */

typedef struct {
    const char *name;
    const char *etag; /* a plain name, or nullptr if the model has no such file */
    remote_file remote;
} hub_file;

bool hub_describe(hub *h, const char *name, hub_file *file, error *err);
