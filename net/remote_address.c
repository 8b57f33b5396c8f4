#include "net/remote_address.h"

#include <curl/curl.h>

#include "base/c_locale.h"
#include "base/numbers.h"

static bool has_scheme(const char *name, const char *scheme)
{
    return compare_caseless_start(name, scheme, strlen(scheme)) == 0;
}

bool is_address(const char *name)
{
    return has_scheme(name, "http://") || has_scheme(name, "https://");
}

typedef struct {
    CURLU *url;
    arena *memory;
    bool failed;
    error *err;
} parser;

/* nullptr if it has no such part. */
static const char *part_of(parser *p, CURLUPart which, unsigned flags)
{
    char *part = nullptr;
    const CURLUcode code = curl_url_get(p->url, which, &part, flags);
    const char *copy = part ? arena_copy(p->memory, str_of(part), p->err) : nullptr;
    if (code == CURLUE_OUT_OF_MEMORY || (!copy && (part || which == CURLUPART_URL)))
        p->failed = !FAIL_MEMORY(p->err);
    curl_free(part);
    return copy;
}

/* Drops a part, and gives the address that is left. */
static const char *without(parser *p, CURLUPart which)
{
    curl_url_set(p->url, which, nullptr, 0);
    return part_of(p, CURLUPART_URL, 0);
}

static str root_of(str url)
{
    static const char *const routes[] = {"/", "/v1/predict", "/predict"};
    const size_t host = (size_t)(strstr(url.data, "//") + 2 - url.data);
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (str_ends_with(str_slice(url, host, url.size), routes[i]))
            url.size -= strlen(routes[i]);
    return url;
}

static bool take_apart(parser *p, remote_address *out)
{
    const char *query = part_of(p, CURLUPART_QUERY, 0);
    const char *fragment = part_of(p, CURLUPART_FRAGMENT, 0);
    if (fragment && strchr(fragment, '@'))
        return FAIL(p->err, ERROR_USAGE, "the address has an @ after its #: write %%40 and %%23");
    out->classes = part_of(p, CURLUPART_FRAGMENT, CURLU_URLDECODE);
    out->has_user = part_of(p, CURLUPART_USER, 0) || part_of(p, CURLUPART_PASSWORD, 0);
    out->url = without(p, CURLUPART_FRAGMENT);
    const char *place = without(p, CURLUPART_QUERY);
    without(p, CURLUPART_PASSWORD);
    const char *bare = without(p, CURLUPART_USER);
    if (p->failed)
        return false;

    arena *memory = p->memory;
    str shown = str_of(bare);
    shown.size -= strchr(strstr(bare, "//") + 2, '/')[1] == '\0'; /* libcurl's, for an empty path */
    return (out->name = arena_format(memory, p->err, "%.*s%s%s", STR_ARGS(shown),
                                     fragment ? "#" : "", fragment ?: "")) &&
           (out->root = arena_copy(memory, root_of(str_of(place)), p->err)) &&
           (out->query = query ? arena_format(memory, p->err, "?%s", query) : "") &&
           (out->identity = arena_format(memory, p->err, "%s%s", bare, out->query));
}

bool remote_address_parse(const char *typed, arena *memory, remote_address *out, error *err)
{
    *out = (remote_address){.is_https = has_scheme(typed, "https://")};
    if (!is_address(typed))
        return FAIL(err, ERROR_USAGE, "expected an address that starts with https:// or http://");
    parser p = {curl_url(), memory, .err = err};
    if (!p.url)
        return FAIL_MEMORY(err);
    const CURLUcode code = curl_url_set(p.url, CURLUPART_URL, typed, 0);
    const bool ok = code == CURLUE_OK ? take_apart(&p, out)
                                      : FAIL(err, ERROR_USAGE, "the address cannot be used: %s",
                                             curl_url_strerror(code));
    curl_url_cleanup(p.url);
    return ok;
}
