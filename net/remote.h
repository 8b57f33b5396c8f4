/* A classifier behind an HTTP endpoint, and the kinds of server that it may be on. */
#pragma once

#include <stdatomic.h>

#include "base/map.h"
#include "net/remote_link.h"

enum { MOST_REMOTE_CLASSES = 4096, LONGEST_REMOTE_NAME = 200 };

/* What stands around the texts of a request, and between each two. */
typedef struct {
    const char *opening, *between, *closing;
    bool refuses_empty; /* it is then sent a space for an empty text */
} request_form;

typedef struct remote remote;

/* What a call fills: [count, outputs] and [count]. */
typedef struct {
    float *logits;
    bool *truncated;
} remote_rows;

/* Takes the answer to text `index` of a call. */
typedef bool answer_reader(const remote *r, const json *answer, size_t index, void *context,
                           error *err);

struct remote {
    arena memory;
    remote_link link;

    /* Recognising the server fills these. */
    buckler_backend model;
    const char *names[MOST_REMOTE_CLASSES];
    const char *label; /* the sigmoid output that the server itself decides on, or nullptr */
    const char *stamp; /* of the model that must answer, or nullptr */
    const char *url;
    request_form form;
    atomic_size_t batch; /* it shrinks when the server refuses one as too large */
    /* A reply's list of `count` answers; any other count is refused. *wrapper is room for one. */
    const json *(*answers_in)(const json *reply, size_t count, json *wrapper);
    answer_reader *read_logits; /* its context is a remote_rows */

    /* For a server that gives scores by label. */
    string_map classes; /* from a name to its output */
    bool gives_logits;  /* and not probabilities */
    bool gives_all;     /* and not only the likeliest */
};

typedef struct {
    const buckler_text *texts;
    size_t count;
    answer_reader *read;
    void *context;
    arena *kept; /* for what `read` sees; with nullptr that lasts only until it returns */
    const buckler_progress *progress; /* may be nullptr */
} remote_call;

/* Sends the texts in as many requests as they need. */
bool remote_ask(remote *r, const remote_call *call, error *err);

/* Appends an output, of which there are at most MOST_REMOTE_CLASSES. */
bool remote_add_output(remote *r, str name, error *err);

/* `model` is the reply of /v1/model. */
bool recognise_buckler(remote *r, const json *model, error *err);
bool recognise_hugging_face(remote *r, error *err);
