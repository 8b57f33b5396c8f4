#include "net/hub.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/numbers.h"
#include "io/file.h"
#include "io/hub_cache.h"
#include "io/hub_settings.h"
#include "io/model_files.h"

enum {
    MAX_REDIRECTS = 8,
    MAX_FRUITLESS_TRIES = 4, /* in a row */
    MAX_TRIES = 64,
    LONGEST_PAUSE_SECONDS = 30,
    LONGEST_ETAG = 128,
};

/* ---- Settings ---- */

static long patience_from(const char *variable)
{
    enum { DEFAULT_SECONDS = 10, MOST_SECONDS = 24 * 60 * 60 }; /* libcurl refuses large ones */
    const char *value = hub_variable(variable);
    const long seconds = value ? strtol(value, NULL, 10) : 0;
    return seconds > 0 ? (long)min_size((size_t)seconds, MOST_SECONDS) : DEFAULT_SECONDS;
}

static bool read_endpoint(hub *h, error *err)
{
    const char *chosen = hub_variable("HF_ENDPOINT");
    str endpoint = str_of(chosen ? chosen : "https://huggingface.co");
    while (str_ends_with(endpoint, "/"))
        endpoint.size--;
    if (!str_starts_with(endpoint, "https://") && !str_starts_with(endpoint, "http://"))
        return FAIL(err, ERROR_USAGE, "HF_ENDPOINT: expected it to start with https:// or http://");
    h->endpoint = arena_format(h->memory, err, "%.*s/", STR_ARGS(endpoint));
    return h->endpoint != NULL;
}

static bool keep_token(hub *h, str token, const char *source, error *err)
{
    while (token.size > 0 && (uint8_t)token.data[0] <= ' ')
        token = str_slice(token, 1, token.size);
    while (token.size > 0 && (uint8_t)token.data[token.size - 1] <= ' ')
        token.size--;
    for (size_t i = 0; i < token.size; i++)
        if ((uint8_t)token.data[i] <= ' ')
            return FAIL(err, ERROR_USAGE, "%s: the token holds a space or a line break", source);
    return token.size == 0 || (h->token = arena_copy(h->memory, token, err));
}

static bool read_token(hub *h, error *err)
{
    static const char *const variables[] = {"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"};
    if (hub_switch("HF_HUB_DISABLE_IMPLICIT_TOKEN"))
        return true;
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *token = hub_variable(variables[i]);
        if (token)
            return keep_token(h, str_of(token), variables[i], err);
    }
    const char *path = hub_token_path(h->memory, err);
    str stored = {0};
    const bool ok = path && (!is_file(path) ||
                             (file_map(path, &stored, err) && keep_token(h, stored, path, err)));
    file_unmap(&stored);
    return ok;
}

bool hub_open(hub *h, const char *model, arena *memory, const buckler_progress *progress,
              error *err)
{
    *h = (hub){
        .memory = memory,
        .model = model,
        .revision = "main",
        .head_patience = patience_from("HF_HUB_ETAG_TIMEOUT"),
        .body_patience = patience_from("HF_HUB_DOWNLOAD_TIMEOUT"),
        .watcher = {.progress = progress},
    };
    return read_endpoint(h, err) && read_token(h, err);
}

void hub_close(hub *h)
{
    http_close(&h->session);
}

/* ---- Requests ---- */

/* A request and its redirects. Each of the hub's own headers comes with one of the answers. */
typedef struct {
    http_request request;
    http_response response; /* the last */
    str commit, linked_etag, linked_size;
} exchange;

/* The same scheme, host and port: all that comes before the endpoint's third slash. */
static bool is_at_endpoint(const hub *h, const char *url)
{
    const char *path = strchr(strstr(h->endpoint, "//") + 2, '/');
    return strncmp(url, h->endpoint, (size_t)(path + 1 - h->endpoint)) == 0;
}

static bool may_follow(const hub *h, const char *url)
{
    return str_starts_with(str_of(url), "https://") ||
           (str_starts_with(str_of(url), "http://") &&
            str_starts_with(str_of(h->endpoint), "http://"));
}

static void note_header(const http_response *response, const char *name, str *value)
{
    if (value->size == 0)
        *value = http_header(response, name);
}

static bool follow(hub *h, const char *name, exchange *x, error *err)
{
    x->request.watcher = &h->watcher;
    x->request.url = arena_format(h->memory, err, "%s%s/resolve/%s/%s", h->endpoint, h->model,
                                  h->revision, name);
    for (int hop = 0; x->request.url; hop++) {
        x->request.token = is_at_endpoint(h, x->request.url) ? h->token : NULL;
        if (!http_send(&h->session, &x->request, h->memory, &x->response, err))
            return false;
        note_header(&x->response, "X-Repo-Commit", &x->commit);
        note_header(&x->response, "X-Linked-Etag", &x->linked_etag);
        note_header(&x->response, "X-Linked-Size", &x->linked_size);
        const bool described = !x->request.receive && x->linked_etag.size && x->linked_size.size;
        if (!x->response.redirect || described)
            return true;
        if (hop == MAX_REDIRECTS)
            return FAIL(err, ERROR_IO, "more than %d redirects", MAX_REDIRECTS);
        if (!may_follow(h, x->response.redirect))
            return FAIL(err, ERROR_IO, "the server redirects to an address that is not https");
        x->request.url = x->response.redirect;
    }
    return false;
}

static bool is_success(const http_response *response)
{
    return response->status == HTTP_OK || response->status == HTTP_PARTIAL || response->redirect;
}

static bool explain_refusal(const hub *h, const exchange *x, error *err)
{
    const long status = x->response.status;
    const str code = http_header(&x->response, "X-Error-Code");
    const str message = http_header(&x->response, "X-Error-Message");
    const char *advice = "";
    if (str_is(code, "GatedRepo"))
        advice = ": the model is gated, so ask for access on its page and set HF_TOKEN";
    else if (status == 401 || status == 403 || str_is(code, "RepoNotFound"))
        advice = h->token ? ": no such folder, and no such model that your token may read"
                          : ": no such folder or public model (for a private one, set HF_TOKEN)";
    return FAIL(err, ERROR_IO, "the hub answers HTTP %ld%s%.*s%s%s", status,
                message.size ? " (" : "", (int)min_size(message.size, 200), message.data,
                message.size ? ")" : "", advice);
}

/* ---- Trying again ---- */

typedef struct {
    int tries, fruitless;
} tally;

/* After a failure: waits and succeeds if another try is worth making. Else `err` keeps its cause.
 */
static bool may_retry(hub *h, const http_response *response, tally *t, error *err)
{
    const long status = response->status;
    const bool passing = response->interrupted || status == 408 || status == 429 || status >= 500;
    if (!passing || ++t->tries == MAX_TRIES || ++t->fruitless == MAX_FRUITLESS_TRIES)
        return false;
    const long asked = strtol(http_header(response, "Retry-After").data, NULL, 10);
    const long tenths = asked > 0 ? 10 * (long)min_size((size_t)asked, LONGEST_PAUSE_SECONDS)
                                  : 5L << (t->fruitless - 1);
    return watcher_wait(&h->watcher, tenths, err);
}

static bool watch(hub *h, const char *name, uint64_t total, error *err)
{
    h->watcher.what = arena_format(h->memory, err, "%s/%s", h->model, name);
    h->watcher.done = 0;
    h->watcher.total = total;
    return h->watcher.what != NULL;
}

/* ---- Describing a file ---- */

/* Mirrors send a bare 404, without the hub's code. */
static bool is_absence(const exchange *x)
{
    const str code = http_header(&x->response, "X-Error-Code");
    return x->response.status == 404 && x->linked_etag.size == 0 &&
           (code.size == 0 || str_is(code, "EntryNotFound"));
}

static str unquote_etag(str etag)
{
    if (str_starts_with(etag, "W/"))
        etag = str_slice(etag, 2, etag.size);
    const bool quoted = etag.size >= 2 && str_starts_with(etag, "\"") && str_ends_with(etag, "\"");
    return quoted ? str_slice(etag, 1, etag.size - 1) : etag;
}

/* The commit and the etag become parts of paths. */
static bool read_description(hub *h, const exchange *x, hub_file *file, error *err)
{
    const str etag =
        unquote_etag(x->linked_etag.size ? x->linked_etag : http_header(&x->response, "ETag"));
    const str size =
        x->linked_size.size ? x->linked_size : http_header(&x->response, "Content-Length");
    const char *lacking = NULL;
    if (!is_hex(x->commit, COMMIT_DIGITS))
        lacking = "commit";
    else if (!is_plain_name(etag) || etag.size > LONGEST_ETAG)
        lacking = "etag";
    else if (size.size == 0 || size.size > 18 || strspn(size.data, "0123456789") != size.size)
        lacking = "size";
    if (lacking)
        return FAIL(err, ERROR_IO,
                    "the answer has no valid %s, unlike a hub's: check HF_ENDPOINT and any proxy",
                    lacking);
    if (strcmp(h->revision, "main") != 0 && !str_is(x->commit, h->revision))
        return FAIL(err, ERROR_IO, "the hub answers with commit %.*s, not %s", STR_ARGS(x->commit),
                    h->revision);
    file->size = strtoull(size.data, NULL, 10);
    return (h->revision = arena_copy(h->memory, x->commit, err)) &&
           (file->etag = arena_copy(h->memory, etag, err));
}

bool hub_describe(hub *h, const char *name, hub_file *file, error *err)
{
    *file = (hub_file){.name = name};
    if (!watch(h, name, 0, err))
        return false;
    exchange x;
    tally t = {0};
    do {
        x = (exchange){.request.patience = h->head_patience};
        if (!follow(h, name, &x, err))
            continue;
        if (is_absence(&x))
            return true;
        if (is_success(&x.response))
            return read_description(h, &x, file, err);
        explain_refusal(h, &x, err);
    } while (may_retry(h, &x.response, &t, err));
    return false;
}

/* ---- Fetching a file ---- */

typedef struct {
    int fd;
    watcher *watcher; /* `done` is how much of the file is written */
} destination;

static bool receive(void *context, uint64_t offset, str bytes, error *err)
{
    const destination *to = context;
    if (offset + bytes.size > to->watcher->total)
        return FAIL(err, ERROR_IO, "the server sends more than the %" PRIu64 " bytes it announced",
                    to->watcher->total);
    for (size_t at = 0; at < bytes.size;) {
        const ssize_t written = pwrite(to->fd, bytes.data + at, bytes.size - at, offset + at);
        if (written < 0 && errno != EINTR)
            return FAIL_ERRNO(err, "writing to the cache");
        at += written > 0 ? (size_t)written : 0;
    }
    to->watcher->done = max_size(to->watcher->done, offset + bytes.size);
    return true;
}

static bool fetch_rest(hub *h, const char *name, exchange *x, error *err)
{
    const watcher *w = &h->watcher;
    if (!follow(h, name, x, err))
        return false;
    if (!is_success(&x->response))
        return explain_refusal(h, x, err);
    x->response.interrupted = w->done < w->total;
    return w->done == w->total ||
           FAIL(err, ERROR_IO, "it ends after %" PRIu64 " of %" PRIu64 " bytes", w->done, w->total);
}

bool hub_fetch(hub *h, const hub_file *file, int fd, error *err)
{
    struct stat info;
    if (fstat(fd, &info) != 0)
        return FAIL_ERRNO(err, "reading the cache");
    if (!watch(h, file->name, file->size, err))
        return false;
    watcher *w = &h->watcher;
    destination to = {fd, w};
    tally t = {0};
    for (w->done = (uint64_t)info.st_size; w->done < w->total;) {
        exchange x = {
            .request = {
                .patience = h->body_patience, .receive = receive, .context = &to, .from = w->done}};
        if (fetch_rest(h, file->name, &x, err))
            break;
        if (w->done > x.request.from)
            t.fruitless = 0;
        if (!may_retry(h, &x.response, &t, err))
            return false;
    }
    return watcher_report(w, err);
}
