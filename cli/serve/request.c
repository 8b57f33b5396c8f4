#include "cli/serve/request.h"

#include <microhttpd.h>
#include <strings.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/utf8.h"
#include "io/json.h"

#define JSON_TYPE "application/json"
#define TEXT_TYPE(kind) "text/" kind "; charset=utf-8"

enum {
    /* All bodies together may fill so many of the largest. Small ones are let in regardless. */
    MOST_HELD_BODIES = 16,
    SMALL_BODY_BYTES = 16 << 10,
    /* An attack looks at the clock between queries, so no query may take long. */
    MOST_ATTACKED_BYTES = 2048,
};

/* ---- Routes ---- */

static const char page_html[] = {
#embed "page.html" suffix(, 0)
};
static const char page_css[] = {
#embed "page.css" suffix(, 0)
};
static const char page_js[] = {
#embed "page.js" suffix(, 0)
};

static void write_model(page *p, const site *s)
{
    put_open(p, nullptr, '{');
    put_service(p, &s->service);
    put_integer(p, "max_texts", s->most_texts);
    put_integer(p, "max_body_bytes", s->most_body_bytes);
    put(p, "}\n");
}

static void write_metrics(page *p, const site *s)
{
    put_metrics(p, &s->metrics, s->lanes);
}

typedef struct route {
    const char *path, *type;
    size_t endpoint;  /* a task, which is posted, or else ENDPOINT_OTHER and one of these: */
    const char *file; /* it is the same on every server, so it needs no token */
    void (*write)(page *p, const site *s);
} route;

static const route routes[] = {
    {"/v1/predict", JSON_TYPE, .endpoint = TASK_PREDICT},
    {"/v1/detect", JSON_TYPE, .endpoint = TASK_DETECT},
    {"/v1/attack", JSON_TYPE, .endpoint = TASK_ATTACK},
    {"/v1/model", JSON_TYPE, ENDPOINT_OTHER, .write = write_model},
    {"/metrics", TEXT_TYPE("plain; version=0.0.4"), ENDPOINT_OTHER, .write = write_metrics},
    {"/healthz", JSON_TYPE, ENDPOINT_OTHER, .file = "{\"status\": \"ok\"}\n"},
    {"/", TEXT_TYPE("html"), ENDPOINT_OTHER, .file = page_html},
    {"/page.css", TEXT_TYPE("css"), ENDPOINT_OTHER, .file = page_css},
    {"/page.js", TEXT_TYPE("javascript"), ENDPOINT_OTHER, .file = page_js},
};

static const route *route_at(const char *path)
{
    for (const route *r = routes; r < routes + COUNT_OF(routes); r++)
        if (strcmp(path, r->path) == 0)
            return r;
    return nullptr;
}

static bool is_task(const route *r)
{
    return r->endpoint != ENDPOINT_OTHER;
}

/* ---- Replies ---- */

/* Why a request is refused: `return REFUSE(why, status, format, ...)`. */
typedef struct {
    unsigned status;
    error cause;
} refusal;

#define REFUSE_AS(why, code) ((why)->status = (code), false)
#define REFUSE(why, code, ...) \
    (error_set(&(why)->cause, ERROR_INPUT, __VA_ARGS__), REFUSE_AS(why, code))

static void release_body(site *s, request *r)
{
    s->held_bytes -= r->held_bytes;
    r->held_bytes = 0;
    array_free(&r->body);
    arena_free(&r->memory);
}

static reply reply_of(const page *p, unsigned status, const char *type)
{
    if (p->failure.kind == ERROR_NONE)
        return (reply){status, type, .body = buffer_str(&p->text)};
    return (reply){MHD_HTTP_INTERNAL_SERVER_ERROR, JSON_TYPE,
                   .body = str_of("{\"error\": \"out of memory\"}\n")};
}

static void refuse(site *s, request *r, const refusal *why)
{
    page *p = &r->order.results;
    page_free(p);
    *p = (page){};
    put_open(p, nullptr, '{');
    put_string(p, "error", why->cause.message);
    put(p, "}\n");
    release_body(s, r);

    const bool our_fault = why->cause.kind == ERROR_MEMORY;
    reply *y = &r->reply;
    *y = reply_of(p, our_fault ? MHD_HTTP_INTERNAL_SERVER_ERROR : why->status, JSON_TYPE);
    if (y->status == MHD_HTTP_UNAUTHORIZED) {
        y->header = MHD_HTTP_HEADER_WWW_AUTHENTICATE;
        y->value = "Bearer";
    } else if (y->status == MHD_HTTP_METHOD_NOT_ALLOWED) {
        y->header = MHD_HTTP_HEADER_ALLOW;
        y->value = is_task(r->route) ? "POST" : "GET, HEAD";
    } else if (y->status == MHD_HTTP_TOO_MANY_REQUESTS) {
        y->header = MHD_HTTP_HEADER_RETRY_AFTER;
        y->value = "1";
    }
}

/* ---- The head ---- */

static bool is_json_type(const char *type)
{
    return type && strcspn(type, "; \t") == strlen(JSON_TYPE) &&
           strncasecmp(type, JSON_TYPE, strlen(JSON_TYPE)) == 0;
}

static bool check_length(const site *s, uint64_t length, refusal *why)
{
    return length <= s->most_body_bytes ||
           REFUSE(why, MHD_HTTP_CONTENT_TOO_LARGE, "the body is past the limit of %zu bytes",
                  s->most_body_bytes);
}

static bool check_head(const site *s, const route *r, const request_head *h, refusal *why)
{
    if (!check_site(&s->token, h->host, h->origin, &why->cause))
        return REFUSE_AS(why, MHD_HTTP_FORBIDDEN);
    if (!r)
        return REFUSE(why, MHD_HTTP_NOT_FOUND,
                      "no such path, expected /v1/predict, /v1/detect, /v1/attack or /v1/model");
    if (!r->file && !token_admits(&s->token, h->authorization))
        return REFUSE(why, MHD_HTTP_UNAUTHORIZED,
                      "expected this server's token, as in \"Authorization: Bearer TOKEN\"");
    if (!is_choice(h->method, is_task(r) ? "POST" : "GET|HEAD"))
        return REFUSE(why, MHD_HTTP_METHOD_NOT_ALLOWED, "%s takes %s", r->path,
                      is_task(r) ? "POST" : "GET");
    if (is_task(r) && !service_offers(&s->service, (task)r->endpoint, &why->cause))
        return REFUSE_AS(why, MHD_HTTP_NOT_FOUND);
    /* No form can send this type, and no other site's script without a leave that we never give. */
    if (is_task(r) && !is_json_type(h->content_type))
        return REFUSE(why, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE, "expected Content-Type: " JSON_TYPE);
    return check_length(s, h->length, why);
}

void request_begin(site *s, request *r, const request_head *head)
{
    *r = (request){.route = route_at(head->path), .started = clock_seconds()};
    refusal why;
    if (!check_head(s, r->route, head, &why))
        refuse(s, r, &why);
}

/* ---- The body ---- */

static bool hold(site *s, request *r, str bytes, refusal *why)
{
    const size_t size = r->held_bytes + bytes.size;
    if (!check_length(s, size, why))
        return false;
    if (size > SMALL_BODY_BYTES &&
        s->held_bytes + bytes.size > MOST_HELD_BODIES * s->most_body_bytes)
        return REFUSE(why, MHD_HTTP_TOO_MANY_REQUESTS, "the server holds too many large requests");
    r->held_bytes = size;
    s->held_bytes += bytes.size;
    return buffer_append(&r->body, bytes, &why->cause);
}

void request_append(site *s, request *r, str bytes)
{
    refusal why = {};
    if (!r->reply.status && is_task(r->route) && !hold(s, r, bytes, &why))
        refuse(s, r, &why);
}

/* Copies them, since a tree can take many times the memory of its JSON. */
static bool read_texts(const site *s, request *r, const json *given, refusal *why)
{
    error *err = &why->cause;
    if (!json_is(given, JSON_ARRAY))
        return FAIL(err, ERROR_INPUT, "expected a body like {\"texts\": [\"a fine film\"]}");
    if (given->count > s->most_texts)
        return REFUSE(why, MHD_HTTP_CONTENT_TOO_LARGE, "found %u texts, expected at most %zu",
                      given->count, s->most_texts);
    buckler_text *texts = arena_alloc(&r->memory, given->count, sizeof *texts, err);
    for (size_t i = 0; texts && i < given->count; i++) {
        const str text = given->items[i].text;
        if (given->items[i].type != JSON_STRING)
            return FAIL(err, ERROR_INPUT, "text %zu is not a string", i + 1);
        if (!text_check(text, err))
            return FAIL_AT(err, "text %zu", i + 1);
        texts[i] = (buckler_text){arena_copy(&r->memory, text, err), text.size};
        if (!texts[i].data)
            return false;
    }
    r->order.texts = texts;
    r->order.count = given->count;
    return texts;
}

static bool read_attack(const site *s, order *o, const json *recipe, refusal *why)
{
    if (o->count != 1)
        return FAIL(&why->cause, ERROR_INPUT, "found %zu texts, expected one to attack", o->count);
    if (o->texts->size > MOST_ATTACKED_BYTES)
        return REFUSE(why, MHD_HTTP_CONTENT_TOO_LARGE,
                      "the text has %zu bytes, expected at most %d to attack", o->texts->size,
                      MOST_ATTACKED_BYTES);
    o->attacker = service_attacker(&s->service, recipe ? json_string(recipe, "") : nullptr);
    return o->attacker || FAIL(&why->cause, ERROR_INPUT,
                               "\"recipe\" is not on offer, expected one that /v1/model lists");
}

/* One that was ignored would give the answer to another question. */
static bool check_members(const json *body, const char *known, error *err)
{
    JSON_EACH (member, body) {
        const char *name = member->key.data;
        if (!is_choice(name, known))
            return FAIL(err, ERROR_INPUT, "found the member \"%.40s\", expected %s", name, known);
        if (json_get(body, name) != member)
            return FAIL(err, ERROR_INPUT, "found the member \"%s\" twice", name);
    }
    return true;
}

static bool read_order(const site *s, request *r, refusal *why)
{
    order *o = &r->order;
    o->task = (task)r->route->endpoint;
    const bool attacks = o->task == TASK_ATTACK;
    arena tree = {};
    const json *body = json_parse(&tree, buffer_str(&r->body), &why->cause);
    const bool ok = body && read_texts(s, r, json_get(body, "texts"), why) &&
                    check_members(body, attacks ? "texts|recipe" : "texts", &why->cause) &&
                    (!attacks || read_attack(s, o, json_get(body, "recipe"), why));
    arena_free(&tree);
    array_free(&r->body);
    return ok;
}

static bool place_order(site *s, request *r, refusal *why)
{
    if (!read_order(s, r, why))
        return false;
    put(&r->order.results, "{\"results\": [");
    return lanes_submit(s->lanes, &r->order) ||
           REFUSE(why, MHD_HTTP_TOO_MANY_REQUESTS, "the queue is full");
}

void request_submit(site *s, request *r)
{
    if (r->reply.status)
        return;
    refusal why = {.status = MHD_HTTP_BAD_REQUEST};
    if (r->route->file) {
        r->reply = (reply){MHD_HTTP_OK, r->route->type, .body = str_of(r->route->file)};
    } else if (r->route->write) {
        r->route->write(&r->order.results, s);
        r->reply = reply_of(&r->order.results, MHD_HTTP_OK, r->route->type);
    } else if (!place_order(s, r, &why)) {
        refuse(s, r, &why);
    }
}

/* ---- The end ---- */

void request_conclude(site *s, request *r)
{
    page *results = &r->order.results;
    put(results, "]}\n");
    count_decisions(&s->metrics, &r->order);
    refusal why;
    if (page_check(results, &why.cause)) {
        r->reply = reply_of(results, MHD_HTTP_OK, r->route->type);
        r->reply.header = "Buckler-Model";
        r->reply.value = s->service.stamp;
        return;
    }
    why.status =
        why.cause.kind == ERROR_INPUT ? MHD_HTTP_BAD_REQUEST : MHD_HTTP_INTERNAL_SERVER_ERROR;
    refuse(s, r, &why);
}

void request_end(site *s, request *r, unsigned status)
{
    count_request(&s->metrics, r->route ? r->route->endpoint : ENDPOINT_OTHER, status,
                  clock_seconds() - r->started);
    release_body(s, r);
    page_free(&r->order.results);
}
