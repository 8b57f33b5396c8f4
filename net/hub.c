#include "net/hub.h"

#include "base/environment.h"
#include "base/numbers.h"
#include "io/file.h"
#include "io/hub_cache.h"
#include "io/hub_settings.h"
#include "io/model_files.h"

enum { LONGEST_ETAG = 128 };

/* ---- Settings ---- */

static long patience_from(const char *variable)
{
    enum { DEFAULT_SECONDS = 10, MOST_SECONDS = 24 * 60 * 60 }; /* libcurl refuses large ones */
    const char *value = env_value(variable);
    const long seconds = value ? strtol(value, nullptr, 10) : 0;
    return seconds > 0 ? (long)min_size((size_t)seconds, MOST_SECONDS) : DEFAULT_SECONDS;
}

static bool read_endpoint(hub *h, error *err)
{
    const char *chosen = env_value("HF_ENDPOINT");
    h->endpoint = base_address(h->client.memory, "HF_ENDPOINT",
                               chosen ? chosen : "https://huggingface.co", err);
    return h->endpoint != nullptr;
}

static bool read_token(hub *h, error *err)
{
    static const char *const variables[] = {"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"};
    if (hub_switch("HF_HUB_DISABLE_IMPLICIT_TOKEN"))
        return true;
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *token = env_value(variables[i]);
        if (token)
            return keep_token(h->client.memory, str_of(token), variables[i], &h->client.token, err);
    }
    const char *path = hub_token_path(h->client.memory, err);
    str stored = {};
    const bool ok = path && (!is_file(path) ||
                             (file_map(path, &stored, err) &&
                              keep_token(h->client.memory, stored, path, &h->client.token, err)));
    file_unmap(&stored);
    return ok;
}

/* ---- Opening ---- */

static void explain_refusal(const client *c, const http_response *response, error *err)
{
    const long status = response->status;
    const str code = http_header(response, "X-Error-Code");
    const str message = http_header(response, "X-Error-Message");
    const char *advice = "";
    if (str_is(code, "GatedRepo"))
        advice = ": the model is gated, so ask for access on its page and set HF_TOKEN";
    else if (status == 401 || status == 403 || str_is(code, "RepoNotFound"))
        advice = c->token ? ": no such folder, and no such model that your token may read"
                          : ": no such folder or public model (for a private one, set HF_TOKEN)";
    error_set(err, ERROR_IO, "the hub answers HTTP %ld%s%.*s%s%s", status, message.size ? " (" : "",
              (int)min_size(message.size, 200), message.data, message.size ? ")" : "", advice);
}

bool hub_open(hub *h, const char *model, arena *memory, const buckler_progress *progress,
              error *err)
{
    *h = (hub){
        .client = {.memory = memory,
                   .patience = patience_from("HF_HUB_DOWNLOAD_TIMEOUT"),
                   .explain_refusal = explain_refusal,
                   .watcher.progress = progress},
        .model = model,
        .revision = "main",
        .head_patience = patience_from("HF_HUB_ETAG_TIMEOUT"),
    };
    return read_endpoint(h, err) && read_token(h, err);
}

void hub_close(hub *h)
{
    http_close(&h->client.session);
}

/* ---- Describing a file ---- */

/* Each of the hub's own headers comes with one of the answers along the redirects. */
typedef struct {
    str commit, linked_etag, linked_size;
} hub_headers;

static void note_header(const http_response *response, const char *name, str *value)
{
    if (value->size == 0)
        *value = http_header(response, name);
}

static bool note_headers(void *context, const http_response *response)
{
    hub_headers *noted = context;
    note_header(response, "X-Repo-Commit", &noted->commit);
    note_header(response, "X-Linked-Etag", &noted->linked_etag);
    note_header(response, "X-Linked-Size", &noted->linked_size);
    return noted->linked_etag.size > 0 && noted->linked_size.size > 0;
}

static const char *address_of(const hub *h, const char *name, error *err)
{
    return arena_format(h->client.memory, err, "%s%s/resolve/%s/%s", h->endpoint, h->model,
                        h->revision, name);
}

/* Mirrors send a bare 404, without the hub's code. */
static bool is_absence(const http_response *response, const hub_headers *noted)
{
    const str code = http_header(response, "X-Error-Code");
    return response->status == 404 && noted->linked_etag.size == 0 &&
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
static bool read_description(hub *h, const http_response *response, const hub_headers *noted,
                             hub_file *file, error *err)
{
    const str etag =
        unquote_etag(noted->linked_etag.size ? noted->linked_etag : http_header(response, "ETag"));
    const str size =
        noted->linked_size.size ? noted->linked_size : http_header(response, "Content-Length");
    const char *lacking = nullptr;
    if (!is_hex(noted->commit, COMMIT_DIGITS))
        lacking = "commit";
    else if (!is_plain_name(etag) || etag.size > LONGEST_ETAG)
        lacking = "etag";
    else if (size.size == 0 || size.size > 18 || strspn(size.data, "0123456789") != size.size)
        lacking = "size";
    if (lacking)
        return FAIL(err, ERROR_IO,
                    "the answer has no valid %s, unlike a hub's: check HF_ENDPOINT and any proxy",
                    lacking);
    if (strcmp(h->revision, "main") != 0 && !str_is(noted->commit, h->revision))
        return FAIL(err, ERROR_IO, "the hub answers with commit %.*s, not %s",
                    STR_ARGS(noted->commit), h->revision);
    if (!(h->revision = arena_copy(h->client.memory, noted->commit, err)) ||
        !(file->etag = arena_copy(h->client.memory, etag, err)))
        return false;
    /* An etag is a large file's SHA-256 or a small one's Git object id. A mirror's own kind of etag
     * says nothing about the content. */
    file->remote.hash = is_hex(etag, 40) || is_hex(etag, 64) ? file->etag : nullptr;
    file->remote.size = strtoull(size.data, nullptr, 10);
    return (file->remote.url = address_of(h, file->name, err)) != nullptr;
}

bool hub_describe(hub *h, const char *name, hub_file *file, error *err)
{
    client *c = &h->client;
    const char *url = address_of(h, name, err);
    const char *title = arena_format(c->memory, err, "%s/%s", h->model, name);
    if (!url || !title)
        return false;
    *file = (hub_file){.name = name, .remote.title = title};
    c->watcher = (watcher){c->watcher.progress, .what = title};
    exchange x;
    tally t = {};
    do {
        hub_headers noted = {};
        x = (exchange){.request = {.url = url, .patience = h->head_patience},
                       .suffices = note_headers,
                       .context = &noted};
        if (!client_follow(c, &x, err))
            continue;
        if (is_absence(&x.response, &noted))
            return true;
        if (is_success(&x.response) || x.response.redirect)
            return read_description(h, &x.response, &noted, file, err);
        explain_refusal(c, &x.response, err);
    } while (client_may_retry(c, &x.response, &t, err));
    return false;
}
