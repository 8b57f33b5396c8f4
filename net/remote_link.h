/* JSON requests to one server, from any thread: time-outs, retries, and what a refusal means.
 * No redirect is followed, so the texts and the token reach that address or none. */
#pragma once

#include <pthread.h>

#include "io/json.h"
#include "net/http.h"
#include "net/remote_address.h"

typedef struct {
    remote_address address;
    buckler_connection settings; /* with its defaults written out, but for `batch` */
    bool has_answered; /* so an outage is worth a wait; it is set before threads share the link */
    pthread_mutex_t lock;
    ARRAY(http_session) idle; /* each keeps its connection open */
} remote_link;

/* `memory` must outlive it. The caller closes *link, even after a failure. */
bool link_open(remote_link *link, const char *address, buckler_connection settings, arena *memory,
               error *err);
void link_close(remote_link *link);

typedef struct {
    long status;      /* 0 if none came */
    const json *body; /* nullptr unless it is JSON */
    str stamp;        /* the model that answered, if the server is Buckler's */
} remote_reply;

/* Fails unless the reply is a success in JSON: with ERROR_INPUT if the texts may be to blame. */
bool link_post(remote_link *link, const char *url, str body, const watcher *w, arena *memory,
               remote_reply *reply, error *err);

/* Reads a route that only some servers have. *out is nullptr if this one does not. */
bool link_look_up(remote_link *link, const char *route, arena *memory, const json **out,
                  error *err);

/* The url of a route such as "/info", or nullptr. */
const char *link_route(const remote_link *link, const char *route, arena *memory, error *err);
