#include "cli/serve/access.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/str.h"

enum { SHORTEST_TOKEN = 16, LONGEST_TOKEN = 1024 };

/* ---- The token ---- */

static bool take_token(str token, access_token *out, error *err)
{
    while (token.size > 0 && isspace((unsigned char)token.data[token.size - 1]))
        token.size--;
    for (size_t i = 0; i < token.size; i++)
        if (!isgraph((unsigned char)token.data[i]))
            return FAIL(
                err, ERROR_USAGE,
                "byte %zu of the token is 0x%02X, expected one line of ASCII without spaces", i + 1,
                (unsigned char)token.data[i]);
    if (token.size < SHORTEST_TOKEN || token.size > LONGEST_TOKEN)
        return FAIL(err, ERROR_USAGE, "the token is too %s, expected %d to %d characters",
                    token.size < SHORTEST_TOKEN ? "short" : "long", SHORTEST_TOKEN, LONGEST_TOKEN);
    out->required = true;
    return SHA256((const unsigned char *)token.data, token.size, out->digest) || FAIL_MEMORY(err);
}

bool token_read(const char *path, access_token *out, error *err)
{
    *out = (access_token){};
    if (!path) {
        const char *value = getenv(TOKEN_VARIABLE);
        return !value || take_token(str_of(value), out, err) || FAIL_AT(err, TOKEN_VARIABLE);
    }
    FILE *file = fopen(path, "re"); /* it may be a pipe */
    if (!file)
        return FAIL_ERRNO(err, path);
    char bytes[2 * LONGEST_TOKEN];
    const str token = {bytes, fread(bytes, 1, sizeof bytes, file)};
    const bool ok = ferror(file) ? FAIL_ERRNO(err, path)
                                 : take_token(token, out, err) || FAIL_AT(err, "%s", path);
    fclose(file);
    return ok;
}

bool token_admits(const access_token *token, const char *authorization)
{
    static const char scheme[] = "Bearer ";
    if (!token->required)
        return true;
    if (!authorization || strncasecmp(authorization, scheme, strlen(scheme)) != 0)
        return false;
    const char *offered = authorization + strlen(scheme);
    unsigned char digest[sizeof token->digest];
    return SHA256((const unsigned char *)offered, strlen(offered), digest) &&
           CRYPTO_memcmp(digest, token->digest, sizeof digest) == 0;
}

/* ---- Other sites ---- */

static bool is_loopback(const char *address)
{
    struct in_addr four;
    struct in6_addr six;
    return inet_pton(AF_INET, address, &four) == 1
               ? ntohl(four.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET
               : inet_pton(AF_INET6, address, &six) == 1 && IN6_IS_ADDR_LOOPBACK(&six);
}

/* On any port, since a tunnel may change that. */
static bool names_this_machine(const char *host)
{
    const bool bracketed = *host == '[';
    char name[INET6_ADDRSTRLEN];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(host + bracketed, bracketed ? "]" : ":"),
             host + bracketed);
    return strcasecmp(name, "localhost") == 0 || is_loopback(name);
}

/* The scheme is https behind a proxy. */
static bool is_origin_of(const char *origin, const char *host)
{
    const char *authority = strstr(origin, "://");
    return authority && host && strcasecmp(authority + strlen("://"), host) == 0;
}

/* A site can point its own name at this machine, and then its origin matches its Host. Only the
 * name gives it away, or else the token that it lacks. Every browser sends a Host. */
bool check_site(const access_token *token, const char *host, const char *origin, error *err)
{
    if (!token->required && host && !names_this_machine(host))
        return FAIL(err, ERROR_INPUT,
                    "without a token, Host must be localhost or a loopback address");
    return !origin || is_origin_of(origin, host) ||
           FAIL(err, ERROR_INPUT, "Origin is not this Host: other sites' pages are refused");
}

/* ---- Listening ---- */

static bool spell_url(listener *l, const struct sockaddr *address, socklen_t size, bool *loopback,
                      error *err)
{
    char host[NI_MAXHOST], port[sizeof "65535"];
    const int status = getnameinfo(address, size, host, sizeof host, port, sizeof port,
                                   NI_NUMERICHOST | NI_NUMERICSERV);
    if (status != 0)
        return FAIL(err, ERROR_IO, "the server's address: %s", gai_strerror(status));
    snprintf(l->url, sizeof l->url, strchr(host, ':') ? "http://[%s]:%s" : "http://%s:%s", host,
             port);
    *loopback = is_loopback(host);
    return true;
}

static bool listen_on(listener *l, const struct addrinfo *a, const access_token *token, error *err)
{
    bool loopback;
    if (!spell_url(l, a->ai_addr, a->ai_addrlen, &loopback, err))
        return false;
    if (!loopback && !token->required)
        return FAIL(err, ERROR_USAGE,
                    "other machines could reach %s, so it needs a token: set " TOKEN_VARIABLE
                    " or give --token-file",
                    l->url);
    struct sockaddr_storage storage;
    struct sockaddr *bound = (struct sockaddr *)&storage;
    socklen_t size = sizeof storage;
    l->socket = socket(a->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (l->socket < 0 ||
        setsockopt(l->socket, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(l->socket, a->ai_addr, a->ai_addrlen) != 0 || listen(l->socket, SOMAXCONN) != 0 ||
        getsockname(l->socket, bound, &size) != 0)
        return FAIL_ERRNO(err, l->url);
    return spell_url(l, bound, size, &loopback, err);
}

bool listener_open(listener *l, const char *host, const char *port, const access_token *token,
                   error *err)
{
    l->socket = -1;
    const struct addrinfo wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found;
    const int status = getaddrinfo(host, port, &wanted, &found);
    if (status != 0)
        return FAIL(err, ERROR_USAGE, "--host %s: %s", host, gai_strerror(status));
    const bool ok = listen_on(l, found, token, err);
    freeaddrinfo(found);
    if (!ok)
        listener_close(l);
    return ok;
}

void listener_close(listener *l)
{
    if (l->socket >= 0)
        close(l->socket);
    l->socket = -1;
}
