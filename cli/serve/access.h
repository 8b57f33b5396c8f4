/* Who may reach the server: the address that it listens on, its token, and browsers' headers. */
#pragma once

#include <netdb.h>
#include <openssl/sha.h>

#include "base/error.h"

#define TOKEN_VARIABLE "BUCKLER_SERVE_TOKEN"

/* A zeroed one asks for no token. */
typedef struct {
    bool required;
    unsigned char digest[SHA256_DIGEST_LENGTH];
} access_token;

/* From the file or, if `path` is nullptr, from the environment, if it is there. */
bool token_read(const char *path, access_token *out, error *err);

/* Its time tells nothing about the token. `authorization` is that header, or nullptr. */
bool token_admits(const access_token *token, const char *authorization);

/* Fails for a request that another site's page may have made. Either header may be nullptr. */
bool check_site(const access_token *token, const char *host, const char *origin, error *err);

typedef struct {
    int socket; /* -1 once it is closed */
    char url[NI_MAXHOST + sizeof "http://[]:65535"];
} listener;

/* Without a token, only on a loopback address. Port 0 is any free one. */
bool listener_open(listener *l, const char *host, const char *port, const access_token *token,
                   error *err);
void listener_close(listener *l);
