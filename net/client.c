#include "net/client.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/numbers.h"

enum {
    MAX_REDIRECTS = 8,
    MAX_FRUITLESS_TRIES = 4, /* in a row */
    MAX_TRIES = 64,
    MOST_DOUBLINGS = 6, /* of a pause of half a second */
    LONGEST_PAUSE_SECONDS = 60,
    HTTP_PAST_THE_END = 416,
    HTTP_NOT_IMPLEMENTED = 501,
};

static bool is_https(const char *url)
{
    return str_starts_with(str_of(url), "https://");
}

static bool is_http(const char *url)
{
    return str_starts_with(str_of(url), "http://");
}

const char *base_address(arena *memory, const char *variable, const char *value, error *err)
{
    str base = str_of(value);
    while (str_ends_with(base, "/"))
        base.size--;
    if (str_starts_with(base, "https://") || str_starts_with(base, "http://"))
        return arena_format(memory, err, "%.*s/", STR_ARGS(base));
    error_set(err, ERROR_USAGE, "%s: expected it to start with https:// or http://", variable);
    return nullptr;
}

bool keep_token(arena *memory, str token, const char *source, const char **out, error *err)
{
    while (token.size > 0 && (uint8_t)token.data[0] <= ' ')
        token = str_slice(token, 1, token.size);
    while (token.size > 0 && (uint8_t)token.data[token.size - 1] <= ' ')
        token.size--;
    for (size_t i = 0; i < token.size; i++)
        if ((uint8_t)token.data[i] <= ' ')
            return FAIL(err, ERROR_USAGE, "%s: the token holds a space or a line break", source);
    return token.size == 0 || (*out = arena_copy(memory, token, err));
}

/* ---- Redirects ---- */

/* The same scheme, host and port: all that comes up to the third slash. */
static bool shares_origin(const char *first, const char *url)
{
    const char *path = strchr(strstr(first, "//") + 2, '/');
    return strncmp(url, first, (size_t)(path + 1 - first)) == 0;
}

bool client_follow(client *c, exchange *x, error *err)
{
    const char *first = x->request.url;
    x->request.watcher = &c->watcher;
    for (int hop = 0;; hop++) {
        x->request.token = shares_origin(first, x->request.url) ? c->token : nullptr;
        if (!http_send(&c->session, &x->request, c->memory, &x->response, err))
            return false;
        const char *next = x->response.redirect;
        if ((x->suffices && x->suffices(x->context, &x->response)) || !next)
            return true;
        if (hop == MAX_REDIRECTS)
            return FAIL(err, ERROR_IO, "more than %d redirects", MAX_REDIRECTS);
        if (!is_https(next) && !(is_http(next) && is_http(first)))
            return FAIL(err, ERROR_IO, "the server redirects to an address that is not https");
        x->request.url = next;
    }
}

/* ---- Trying again ---- */

bool is_passing(const http_response *response)
{
    const long status = response->status;
    return response->interrupted || status == 408 || status == 429 ||
           (status >= 500 && status != HTTP_NOT_IMPLEMENTED);
}

long pause_tenths(const http_response *response, int failures)
{
    if (response->retry_after > 0)
        return 10 * (long)min_size((size_t)response->retry_after, LONGEST_PAUSE_SECONDS);
    return 5L << min_size((size_t)failures - 1, MOST_DOUBLINGS);
}

bool client_may_retry(client *c, const http_response *response, tally *t, error *err)
{
    return is_passing(response) && ++t->tries < MAX_TRIES && ++t->fruitless < MAX_FRUITLESS_TRIES &&
           watcher_wait(&c->watcher, pause_tenths(response, t->fruitless), err);
}

/* ---- Fetching a file ---- */

typedef struct {
    const remote_file *file;
    int fd;
    watcher *watcher; /* `done` is how much of the file is written */
} destination;

static bool receive(void *context, uint64_t offset, str bytes, uint64_t announced, error *err)
{
    const destination *to = context;
    const remote_file *file = to->file;
    watcher *w = to->watcher;
    if (file->size_is_limit)
        w->total = announced;
    if (max_size(offset + bytes.size, w->total) > file->size)
        return FAIL(err, ERROR_IO, "the server sends more than the %" PRIu64 " bytes %s",
                    file->size, file->size_is_limit ? "that this file may take" : "it announced");
    if (offset < w->done && ftruncate(to->fd, (off_t)offset) != 0) /* the server started again */
        return FAIL_ERRNO(err, "writing to the cache");
    for (size_t at = 0; at < bytes.size;) {
        const ssize_t written = pwrite(to->fd, bytes.data + at, bytes.size - at, offset + at);
        if (written < 0 && errno != EINTR)
            return FAIL_ERRNO(err, "writing to the cache");
        at += written > 0 ? (size_t)written : 0;
    }
    w->done = offset + bytes.size;
    return true;
}

static bool fetch_rest(client *c, const remote_file *file, exchange *x, error *err)
{
    const watcher *w = &c->watcher;
    if (!client_follow(c, x, err))
        return false;
    if (file->size_is_limit && x->request.from > 0 && x->response.status == HTTP_PAST_THE_END)
        return true;
    if (!is_success(&x->response)) {
        c->explain_refusal(c, &x->response, err);
        return false;
    }
    x->response.interrupted = w->done < w->total;
    return !x->response.interrupted ||
           FAIL(err, ERROR_IO, "it ends after %" PRIu64 " of %" PRIu64 " bytes", w->done, w->total);
}

bool client_fetch(client *c, const remote_file *file, int fd, error *err)
{
    struct stat info;
    if (fstat(fd, &info) != 0)
        return FAIL_ERRNO(err, "reading the cache");
    watcher *w = &c->watcher;
    *w = (watcher){w->progress, file->title, (uint64_t)info.st_size,
                   file->size_is_limit ? 0 : file->size};
    destination to = {file, fd, w};
    tally t = {};
    while (file->size_is_limit || w->done < w->total) {
        exchange x = {.request = {.url = file->url,
                                  .patience = c->patience,
                                  .receive = receive,
                                  .context = &to,
                                  .from = w->done}};
        if (fetch_rest(c, file, &x, err))
            break;
        if (w->done > x.request.from)
            t.fruitless = 0;
        if (!client_may_retry(c, &x.response, &t, err))
            return false;
    }
    return watcher_report(w, err);
}
