/* Where a remote victim is, and how much of that may be shown. */
#pragma once

#include "base/arena.h"

typedef struct {
    const char *name;     /* without the user, the password and the query: the one to show */
    const char *identity; /* without the user and the password */
    const char *url;      /* without the fragment */
    const char *root;     /* the url up to where a server's own routes begin, without that slash */
    const char *query;    /* "", or what follows a route, from its question mark on */
    const char *classes;  /* the fragment, decoded, or nullptr */
    bool has_user, is_https;
} remote_address;

/* Whether it starts with http:// or https://. */
bool is_address(const char *name);

/* Its strings live in `memory`. No message repeats `typed`. */
bool remote_address_parse(const char *typed, arena *memory, remote_address *out, error *err);
