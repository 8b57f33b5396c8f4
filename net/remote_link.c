#include "net/remote_link.h"

#include "base/environment.h"
#include "base/numbers.h"
#include "io/cell.h"
#include "net/client.h"

#define TOKEN_VARIABLE "BUCKLER_VICTIM_TOKEN"

enum {
    DEFAULT_TIMEOUT = 120,
    DEFAULT_TRIES = 7, /* with half a minute of pauses between them */
    LARGEST_SETTING = 86400,
    CONNECTING_SECONDS = 10,
    LONGEST_REPLY_MIB = 16,
    LONGEST_QUOTE = 300,
};

/* ---- Settings ---- */

static bool settle(size_t *setting, const char *variable, size_t fallback, error *err)
{
    const char *typed = *setting ? nullptr : env_value(variable);
    const double number = typed ? cell_number(str_of(typed)) : 0;
    if (typed && !(number >= 1 && number <= LARGEST_SETTING && number == (int)number))
        return FAIL(err, ERROR_USAGE, "%s is %s, expected a whole number from 1 to %d", variable,
                    cell_quote(str_of(typed)).text, LARGEST_SETTING);
    *setting = typed ? (size_t)number : min_size(*setting ?: fallback, LARGEST_SETTING);
    return true;
}

bool link_open(remote_link *link, const char *address, buckler_connection settings, arena *memory,
               error *err)
{
    *link = (remote_link){.settings = settings, .lock = PTHREAD_MUTEX_INITIALIZER};
    buckler_connection *own = &link->settings;
    const char *token = settings.token ?: env_value(TOKEN_VARIABLE);
    own->token = nullptr;
    return remote_address_parse(address, memory, &link->address, err) &&
           (!token || link->address.has_user ||
            keep_token(memory, str_of(token), settings.token ? "token" : TOKEN_VARIABLE,
                       &own->token, err)) &&
           settle(&own->timeout, "BUCKLER_VICTIM_TIMEOUT", DEFAULT_TIMEOUT, err) &&
           settle(&own->tries, "BUCKLER_VICTIM_TRIES", DEFAULT_TRIES, err) &&
           settle(&own->batch, "BUCKLER_VICTIM_BATCH", 0, err);
}

void link_close(remote_link *link)
{
    for (size_t i = 0; i < link->idle.count; i++)
        http_close(&link->idle.items[i]);
    array_free(&link->idle);
    pthread_mutex_destroy(&link->lock);
}

const char *link_route(const remote_link *link, const char *route, arena *memory, error *err)
{
    return arena_format(memory, err, "%s%s%s", link->address.root, route, link->address.query);
}

/* ---- One try ---- */

typedef struct {
    remote_link *link;
    const char *url;
    str sent; /* empty for a look-up */
    const watcher *watcher;
    arena *memory;
    http_response response;
    remote_reply reply;
} errand;

static http_session borrow_session(remote_link *link)
{
    pthread_mutex_lock(&link->lock);
    const http_session session =
        link->idle.count > 0 ? link->idle.items[--link->idle.count] : (http_session){};
    pthread_mutex_unlock(&link->lock);
    return session;
}

static void return_session(remote_link *link, http_session session)
{
    pthread_mutex_lock(&link->lock);
    if (!array_push(&link->idle, session, &(error){}))
        http_close(&session);
    pthread_mutex_unlock(&link->lock);
}

static bool receive(void *body, uint64_t offset, str bytes, uint64_t announced, error *err)
{
    if (max_size(offset + bytes.size, announced) > (size_t)LONGEST_REPLY_MIB << 20)
        return FAIL(err, ERROR_FORMAT, "the reply is longer than %d MiB", LONGEST_REPLY_MIB);
    return buffer_append(body, bytes, err);
}

/* Succeeds whatever the status. A proxy could read plain HTTP, so that goes through none. */
static bool send_once(errand *e, error *err)
{
    remote_link *link = e->link;
    buffer body = {};
    const http_request request = {
        .url = e->url,
        .token = link->settings.token,
        .patience = CONNECTING_SECONDS,
        .deadline = (long)link->settings.timeout,
        .direct = !link->address.is_https,
        .watcher = e->watcher,
        .json = e->sent,
        .receive = receive,
        .context = &body,
        .receives_refusals = true,
    };
    http_session session = borrow_session(link);
    const bool ok = http_send(&session, &request, e->memory, &e->response, err);
    return_session(link, session);
    error unread = {};
    e->reply = (remote_reply){e->response.status,
                              ok ? json_parse(e->memory, buffer_str(&body), &unread) : nullptr,
                              http_header(&e->response, "Buckler-Model")};
    if (e->reply.status != 0 && !link->has_answered)
        link->has_answered = true;
    array_free(&body);
    return ok && (unread.kind != ERROR_MEMORY || FAIL_MEMORY(err));
}

/* ---- Refusals ---- */

/* A server may repeat what it was sent, so its words are left out if they could hold a secret. */
static const char *servers_words(const errand *e)
{
    static const char *const keys[] = {"error", "detail", "message"};
    const remote_link *link = e->link;
    const char *words = nullptr, *token = link->settings.token;
    for (size_t i = 0; !words && i < COUNT_OF(keys); i++)
        words = json_string(json_get(e->reply.body, keys[i]), nullptr);
    const bool risky = link->address.has_user || *link->address.query || e->reply.status == 401 ||
                       (words && token && strstr(words, token));
    return risky ? nullptr : words;
}

static const char *advice_on(const errand *e)
{
    const remote_link *link = e->link;
    switch (e->reply.status) {
    case 401:
    case 403:
        return link->address.has_user ? "check the address's user and password"
               : link->settings.token ? "check the token in " TOKEN_VARIABLE
                                      : "if it needs a token, set " TOKEN_VARIABLE;
    case 404:
    case 405:
        return "check the address's path";
    case 413:
        return "the text is too large for it";
    default:
        return nullptr;
    }
}

static bool explain_redirect(const errand *e, error *err)
{
    remote_address next;
    const bool usable = remote_address_parse(e->response.redirect, e->memory, &next, err);
    return FAIL(err, ERROR_IO,
                "the server redirects to %.*s, and no redirect is followed: give the final address",
                LONGEST_QUOTE, usable ? next.name : "another place");
}

static bool check_reply(const errand *e, error *err)
{
    const long status = e->reply.status;
    if (status == HTTP_OK)
        return e->reply.body || FAIL(err, ERROR_FORMAT, "the reply is not JSON");
    if (e->response.redirect)
        return explain_redirect(e, err);
    const char *words = servers_words(e), *advice = advice_on(e);
    const bool blames_texts = status == 400 || status == 413 || status == 422;
    return FAIL(err, blames_texts ? ERROR_INPUT : ERROR_IO,
                "the server answers with HTTP status %ld%s%.*s%s%s%s", status, words ? " (" : "",
                LONGEST_QUOTE, words ?: "", words ? ")" : "", advice ? ": " : "", advice ?: "");
}

/* ---- Trying again ---- */

/* Whether a look-up has met a server without that route. Some say so with a 403 or a 500. */
static bool lacks_route(const errand *e)
{
    const long status = e->reply.status;
    return e->sent.size == 0 && status != 0 && status != 401 &&
           (status == 500 || !is_passing(&e->response));
}

/* The notice may go to a log, so it leaves out the server's words, which may quote a text. */
static bool pause_after(const errand *e, int failures, error *err)
{
    const buckler_connection *settings = &e->link->settings;
    const long tenths = pause_tenths(&e->response, failures);
    if (e->reply.status != 0)
        error_set(err, ERROR_IO, "HTTP status %ld", e->reply.status);
    error_locate(err, "%s", e->link->address.name);
    if (settings->on_retry)
        settings->on_retry(settings->context, err->message, (double)tenths / 10);
    return watcher_wait(e->watcher, tenths, err);
}

/* Classifying changes nothing on the server, so any request may be sent again. But an address that
 * has never answered is more likely mistyped than down. */
static bool see_through(errand *e, error *err)
{
    for (size_t tries = 1;; tries++) {
        if (send_once(e, err) && (lacks_route(e) || check_reply(e, err)))
            return true;
        if (!is_passing(&e->response) || (e->response.interrupted && !e->link->has_answered))
            return false;
        if (tries == e->link->settings.tries)
            return tries > 1 && FAIL_AT(err, "after %zu tries", tries);
        if (!pause_after(e, (int)tries, err))
            return false;
    }
}

bool link_post(remote_link *link, const char *url, str body, const watcher *w, arena *memory,
               remote_reply *reply, error *err)
{
    errand e = {link, url, body, w, .memory = memory};
    const bool ok = see_through(&e, err);
    *reply = e.reply;
    return ok;
}

bool link_look_up(remote_link *link, const char *route, arena *memory, const json **out, error *err)
{
    errand e = {link, link_route(link, route, memory, err), .watcher = &(watcher){},
                .memory = memory};
    const bool ok = e.url && see_through(&e, err);
    *out = e.reply.status == HTTP_OK ? e.reply.body : nullptr;
    return ok;
}
