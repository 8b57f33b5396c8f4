/* Seeing a request through: redirects, retries, resuming, and who is shown the token. */
#pragma once

#include "net/http.h"

typedef struct client client;
struct client {
    arena *memory;     /* of the responses */
    const char *token; /* may be nullptr; it goes only to the origin that a request starts at */
    long patience;     /* seconds of silence to bear during a transfer */
    void (*explain_refusal)(const client *c, const http_response *response, error *err);
    watcher watcher;
    http_session session;
};

/* The address that `variable` holds, ending in one slash. nullptr on failure. */
const char *base_address(arena *memory, const char *variable, const char *value, error *err);

/* Copies it without the space around it. A blank one leaves *out alone. */
bool keep_token(arena *memory, str token, const char *source, const char **out, error *err);

/* A request and its redirects. */
typedef struct {
    http_request request;
    http_response response; /* the last */
    /* May be nullptr. Sees each response, and says whether its redirect can be left unfollowed. */
    bool (*suffices)(void *context, const http_response *response);
    void *context;
} exchange;

/* Succeeds whatever the last status. */
bool client_follow(client *c, exchange *x, error *err);

static inline bool is_success(const http_response *response)
{
    return response->status == HTTP_OK || response->status == HTTP_PARTIAL;
}

/* Whether the same request may fare better later. */
bool is_passing(const http_response *response);

/* Tenths of a second to wait after so many failures in a row: what the server asks, if it does. */
long pause_tenths(const http_response *response, int failures);

typedef struct {
    int tries, fruitless;
} tally;

/* After a failure: waits and succeeds if another try is worthwhile. Else `err` keeps its cause. */
bool client_may_retry(client *c, const http_response *response, tally *t, error *err);

typedef struct {
    const char *url;
    const char *title; /* for the progress report */
    const char *hash;  /* in hexadecimal: an MD5, a Git object id or a SHA-256; may be nullptr */
    uint64_t size;
    bool size_is_limit; /* the true size is not known */
} remote_file;

/* Completes the file that is open at `fd`, going on from what it holds. */
bool client_fetch(client *c, const remote_file *file, int fd, error *err);
