/* Single HTTP requests, on libcurl. The caller follows redirects, and so decides whom to trust. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "net/watcher.h"

typedef struct {
    const char *url;
    const char *token; /* may be nullptr */
    long patience;     /* seconds without a connection or a byte */
    long deadline;     /* unless 0, seconds for it all; patience is then only for the connection */
    bool direct;       /* through no proxy */
    const watcher *watcher;
    str json; /* unless empty, the request is a POST of it */

    /* Without `receive` the request is a HEAD. It is given only the body of a success, with the
     * offset of each part: a server is free to ignore `from` and start at 0. `announced` is where
     * the server says that the body will end, or 0. */
    bool (*receive)(void *context, uint64_t offset, str bytes, uint64_t announced, error *err);
    void *context;
    uint64_t from;
    bool receives_refusals; /* and then it is given any body */
} http_request;

enum { HTTP_OK = 200, HTTP_PARTIAL = 206 };

typedef struct {
    long status;
    const char *redirect; /* an absolute URL, or nullptr */
    str headers;
    long retry_after; /* the seconds that the server asks for, or 0 */
    bool interrupted; /* on failure: whether trying again could help */
} http_response;

/* Keeps connections open between requests. A zeroed one is ready. */
typedef struct {
    void *curl;
} http_session;

/* Succeeds whatever the status. The response lives in `memory`. */
bool http_send(http_session *session, const http_request *request, arena *memory,
               http_response *response, error *err);
void http_close(http_session *session);

/* The value of a header, which is empty if there is none. */
str http_header(const http_response *response, const char *name);
