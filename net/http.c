#include "net/http.h"

#include <curl/curl.h>
#include <inttypes.h>

#include "base/c_locale.h"
#include "base/environment.h"
#include "base/numbers.h"

enum { MAX_HEADER_BYTES = 1 << 18, RECEIVE_BUFFER_BYTES = 1 << 19 };

typedef struct {
    const http_request *request;
    CURL *curl;
    struct curl_slist *sent_headers;
    buffer headers;
    uint64_t received;
    bool failed;       /* one of our callbacks did, and has filled `err` */
    bool body_refused; /* it was that of a redirect or an error */
    char reason[CURL_ERROR_SIZE];
    error *err;
} transfer;

static size_t on_header(char *line, size_t one, size_t size, void *context)
{
    transfer *t = context;
    const str text = {line, one * size};
    if (str_starts_with(text, "HTTP/")) /* a proxy's answer may have come first */
        t->headers.count = 0;
    if (t->headers.count + text.size > MAX_HEADER_BYTES)
        t->failed = !FAIL(t->err, ERROR_IO, "the server's headers do not end");
    else
        t->failed = !buffer_append(&t->headers, text, t->err);
    return t->failed ? 0 : text.size;
}

static size_t on_body(char *data, size_t one, size_t size, void *context)
{
    transfer *t = context;
    const str bytes = {data, one * size};
    long status = 0;
    curl_easy_getinfo(t->curl, CURLINFO_RESPONSE_CODE, &status);
    t->body_refused = status != HTTP_OK && status != HTTP_PARTIAL && !t->request->receives_refusals;
    if (t->body_refused)
        return 0;
    curl_off_t length = -1;
    curl_easy_getinfo(t->curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    const http_request *r = t->request;
    const uint64_t start = status == HTTP_PARTIAL ? r->from : 0;
    const uint64_t announced = length < 0 ? 0 : start + (uint64_t)length;
    t->failed = !r->receive(r->context, start + t->received, bytes, announced, t->err);
    t->received += bytes.size;
    return t->failed ? 0 : bytes.size;
}

static int on_tick(void *context, curl_off_t, curl_off_t, curl_off_t, curl_off_t)
{
    transfer *t = context;
    t->failed = t->failed || !watcher_report(t->request->watcher, t->err);
    return t->failed;
}

/* libcurl reads the proxy variables itself, but none of those that name certificates. */
static CURLcode choose_certificates(CURL *curl)
{
    static const char *const bundles[] = {"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"};
    const char *bundle = nullptr, *folder = env_value("SSL_CERT_DIR");
    for (size_t i = 0; !bundle && i < COUNT_OF(bundles); i++)
        bundle = env_value(bundles[i]);
    if (bundle)
        return curl_easy_setopt(curl, CURLOPT_CAINFO, bundle);
    return folder ? curl_easy_setopt(curl, CURLOPT_CAPATH, folder) : CURLE_OK;
}

/* The empty Expect spares a large body the round trip that asks for leave to send it. */
static CURLcode attach_json(transfer *t)
{
    const str json = t->request->json;
    if (!(t->sent_headers = curl_slist_append(nullptr, "Content-Type: application/json")) ||
        !curl_slist_append(t->sent_headers, "Expect:"))
        return CURLE_OUT_OF_MEMORY;
    return curl_easy_setopt(t->curl, CURLOPT_HTTPHEADER, t->sent_headers) ?:
           curl_easy_setopt(t->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)json.size) ?:
           curl_easy_setopt(t->curl, CURLOPT_POSTFIELDS, json.data);
}

static bool configure(transfer *t)
{
    const http_request *r = t->request;
    char range[32];
    snprintf(range, sizeof range, "%" PRIu64 "-", r->from);
    CURL *curl = t->curl;
    const bool failed =
        curl_easy_setopt(curl, CURLOPT_URL, r->url) ||
        curl_easy_setopt(curl, CURLOPT_NOBODY, (long)!r->receive) ||
        curl_easy_setopt(curl, CURLOPT_RANGE, r->from > 0 ? range : nullptr) ||
        curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "identity") ||
        curl_easy_setopt(curl, CURLOPT_USERAGENT, "buckler/" BUCKLER_VERSION) ||
        curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, r->patience) ||
        curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, r->deadline ? 0 : r->patience) ||
        curl_easy_setopt(curl, CURLOPT_TIMEOUT, r->deadline) ||
        curl_easy_setopt(curl, CURLOPT_PROXY, r->direct ? "" : nullptr) ||
        curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L) ||
        curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)RECEIVE_BUFFER_BYTES) ||
        curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L) ||
        curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, t->reason) ||
        curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header) ||
        curl_easy_setopt(curl, CURLOPT_HEADERDATA, t) ||
        curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body) ||
        curl_easy_setopt(curl, CURLOPT_WRITEDATA, t) ||
        curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_tick) ||
        curl_easy_setopt(curl, CURLOPT_XFERINFODATA, t) ||
        curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L) ||
        (r->token && (curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER) ||
                      curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, r->token))) ||
        (r->json.size > 0 && attach_json(t)) || choose_certificates(curl);
    return !failed || FAIL(t->err, ERROR_IO, "libcurl refuses the request's settings");
}

static bool is_interruption(CURLcode code)
{
    switch (code) {
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
        return true;
    default:
        return false;
    }
}

static bool perform(transfer *t, arena *memory, http_response *response)
{
    const CURLcode code = curl_easy_perform(t->curl);
    if (t->failed)
        return false;
    if (code != CURLE_OK && !t->body_refused) {
        response->interrupted = is_interruption(code);
        return FAIL(t->err, ERROR_IO, "%s", t->reason[0] ? t->reason : curl_easy_strerror(code));
    }
    curl_easy_getinfo(t->curl, CURLINFO_RESPONSE_CODE, &response->status);
    curl_off_t seconds = 0;
    curl_easy_getinfo(t->curl, CURLINFO_RETRY_AFTER, &seconds);
    response->retry_after = seconds > 0 ? (long)seconds : 0;
    const char *headers = arena_copy(memory, buffer_str(&t->headers), t->err);
    response->headers = (str){headers, t->headers.count};
    return headers != nullptr;
}

static bool resolve_redirect(const char *url, arena *memory, http_response *response, error *err)
{
    const str location = http_header(response, "Location");
    if (response->status / 100 != 3 || location.size == 0)
        return true;
    const char *relative = arena_copy(memory, location, err);
    if (!relative)
        return false;
    CURLU *parts = curl_url();
    char *absolute = nullptr;
    if (!parts || curl_url_set(parts, CURLUPART_URL, url, 0) ||
        curl_url_set(parts, CURLUPART_URL, relative, 0) ||
        curl_url_get(parts, CURLUPART_URL, &absolute, 0))
        error_set(err, ERROR_IO, "the server redirects to an address that cannot be used");
    else
        response->redirect = arena_copy(memory, str_of(absolute), err);
    curl_free(absolute);
    curl_url_cleanup(parts);
    return response->redirect != nullptr;
}

bool http_send(http_session *session, const http_request *request, arena *memory,
               http_response *response, error *err)
{
    *response = (http_response){.headers = {"", 0}};
    if (!session->curl && !(session->curl = curl_easy_init()))
        return FAIL(err, ERROR_IO, "libcurl cannot start");
    transfer t = {request, session->curl, .err = err};
    const bool ok = configure(&t) && perform(&t, memory, response) &&
                    resolve_redirect(request->url, memory, response, err);
    curl_easy_reset(t.curl); /* it points into `t`; its connections stay open */
    curl_slist_free_all(t.sent_headers);
    array_free(&t.headers);
    return ok;
}

void http_close(http_session *session)
{
    curl_easy_cleanup(session->curl);
    session->curl = nullptr;
}

str http_header(const http_response *response, const char *name)
{
    const size_t size = strlen(name);
    for (const char *line = response->headers.data; (line = strchr(line, '\n'));) {
        line++;
        if (compare_caseless_start(line, name, size) == 0 && line[size] == ':') {
            const char *value = line + size + 1 + strspn(line + size + 1, " \t");
            return (str){value, strcspn(value, "\r\n")};
        }
    }
    return (str){"", 0};
}
