/* One request, from its headers to its reply. Nothing here touches a socket. */
#pragma once

#include "base/arena.h"
#include "cli/serve/access.h"
#include "cli/serve/metrics.h"

/* What all requests share. */
typedef struct {
    service service;
    lanes *lanes;
    access_token token;
    size_t most_texts, most_body_bytes; /* of one request */
    size_t held_bytes;                  /* of the bodies of all that have not ended */
    metrics metrics;
} site;

/* A header that is missing is nullptr. */
typedef struct {
    const char *method, *path, *host, *origin, *authorization, *content_type;
    uint64_t length; /* of the body; 0 if it is not declared */
} request_head;

typedef struct {
    unsigned status; /* 0 until there is a reply */
    const char *type;
    str body;
    const char *header, *value; /* one beyond those of every reply, or nullptr */
} reply;

typedef struct {
    reply reply; /* it lasts until request_end */
    order order;

    /* Private. */
    const struct route *route;
    double started;
    buffer body;
    size_t held_bytes;
    arena memory;
} request;

/* Either may settle the reply. The rest of the body is then ignored, as a GET's always is. */
void request_begin(site *s, request *r, const request_head *head);
void request_append(site *s, request *r, str bytes);

/* After the body. It leaves a reply, or else the order is in the lanes. */
void request_submit(site *s, request *r);

/* Makes the reply, once the order has been collected. */
void request_conclude(site *s, request *r);

/* Counts it under `status`, and frees what it holds. */
void request_end(site *s, request *r, unsigned status);
