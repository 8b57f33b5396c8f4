#include "cli/serve/server.h"

#include <math.h>
#include <microhttpd.h>
#include <poll.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "cli/interrupt.h"
#include "cli/terminal.h"

enum {
    MOST_CONNECTIONS = 1000,
    OTHER_DESCRIPTORS = 24,
    TICK_MILLISECONDS = 100,
    MOST_IGNORED_BYTES = 64 << 20,
};

/* For a request that was on its way when the signal came. */
static constexpr double last_call_seconds = 0.25;

static const char *const standing_headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
    {"Cache-Control", "no-store"},
};

typedef enum { STAGE_IDLE, STAGE_SENDING, STAGE_WAITING, STAGE_TAKING } stage;

typedef struct client {
    struct MHD_Connection *connection;
    int socket;
    stage stage;     /* while it is waiting, its connection is suspended */
    double deadline; /* of any other stage; bytes that trickle do not move it */
    bool cut_off;
    request request; /* unless it is idle */
    LIST_ENTRY(client) link;
} client;

typedef struct {
    site *site;
    struct MHD_Daemon *daemon;
    double timeout, swept;
    size_t most_connections;
    bool draining;
    LIST_HEAD(, client) clients;
} server;

/* ---- Connections ---- */

static void enter(const server *s, client *c, stage next)
{
    c->stage = next;
    c->deadline = next == STAGE_WAITING ? INFINITY : clock_seconds() + s->timeout;
}

/* The library then finds the connection closed, and tidies up as for any other. */
static void cut_off(client *c)
{
    shutdown(c->socket, SHUT_RDWR);
    c->cut_off = true;
    c->deadline = INFINITY;
}

/* So that clients which say nothing cannot keep others out. */
static void cut_off_stalest(server *s)
{
    client *stalest = nullptr, *c;
    LIST_FOREACH (c, &s->clients, link)
        if (c->deadline < (stalest ? stalest->deadline : INFINITY))
            stalest = c;
    if (stalest)
        cut_off(stalest);
}

static client *admit(server *s, struct MHD_Connection *connection)
{
    client *c = calloc(1, sizeof *c);
    const int socket =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    if (!c) {
        shutdown(socket, SHUT_RDWR);
        return nullptr;
    }
    if (++s->site->metrics.connections >= s->most_connections)
        cut_off_stalest(s);
    c->connection = connection;
    c->socket = socket;
    enter(s, c, STAGE_IDLE);
    LIST_INSERT_HEAD(&s->clients, c, link);
    return c;
}

static void on_connection(void *context, struct MHD_Connection *connection, void **slot,
                          enum MHD_ConnectionNotificationCode event)
{
    server *s = context;
    client *c = *slot;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        *slot = admit(s, connection);
    } else if (c) {
        s->site->metrics.connections--;
        LIST_REMOVE(c, link);
        free(c);
    }
}

/* ---- Requests ---- */

static const char *header(const client *c, const char *name)
{
    return MHD_lookup_connection_value(c->connection, MHD_HEADER_KIND, name);
}

static enum MHD_Result send_reply(const server *s, client *c)
{
    const reply *r = &c->request.reply;
    struct MHD_Response *response =
        MHD_create_response_from_buffer(r->body.size, (void *)r->body.data, MHD_RESPMEM_PERSISTENT);
    if (!response)
        return MHD_NO;
    bool ok = MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, r->type) &&
              (!r->header || MHD_add_response_header(response, r->header, r->value)) &&
              (!s->draining || MHD_add_response_header(response, "Connection", "close"));
    for (size_t i = 0; ok && i < COUNT_OF(standing_headers); i++)
        ok = MHD_add_response_header(response, standing_headers[i][0], standing_headers[i][1]);
    ok = ok && MHD_queue_response(c->connection, r->status, response);
    MHD_destroy_response(response);
    enter(s, c, STAGE_TAKING);
    return ok ? MHD_YES : MHD_NO;
}

static enum MHD_Result on_head(const server *s, client *c, const char *method, const char *path)
{
    const request_head head = {
        .method = method,
        .path = path,
        .host = header(c, MHD_HTTP_HEADER_HOST),
        .origin = header(c, MHD_HTTP_HEADER_ORIGIN),
        .authorization = header(c, MHD_HTTP_HEADER_AUTHORIZATION),
        .content_type = header(c, MHD_HTTP_HEADER_CONTENT_TYPE),
        .length = strtoull(header(c, MHD_HTTP_HEADER_CONTENT_LENGTH) ?: "0", nullptr, 10),
    };
    request_begin(s->site, &c->request, &head);
    c->request.order.owner = c;
    enter(s, c, STAGE_SENDING);
    /* A reply before the body closes the connection, and a client that is still sending may never
     * see it. So a refusal usually waits for the body, which is ignored. */
    const bool early = header(c, MHD_HTTP_HEADER_EXPECT) || head.length > MOST_IGNORED_BYTES;
    return c->request.reply.status && early ? send_reply(s, c) : MHD_YES;
}

/* Called for the head, for each piece of the body, at its end, and again on being resumed. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *,
                                  const char *piece, size_t *size, void **slot)
{
    const server *s = context;
    client *c =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (!c)
        return MHD_NO;
    if (!*slot)
        return on_head(s, *slot = c, method, path);
    if (c->request.order.abandoned || c->cut_off)
        return MHD_NO;
    if (*size > 0) {
        request_append(s->site, &c->request, (str){piece, *size});
        *size = 0;
        return MHD_YES;
    }
    request_submit(s->site, &c->request);
    if (c->request.reply.status)
        return send_reply(s, c);
    enter(s, c, STAGE_WAITING);
    MHD_suspend_connection(connection);
    return MHD_YES;
}

static void on_request_end(void *context, struct MHD_Connection *, void **slot,
                           enum MHD_RequestTerminationCode how)
{
    const server *s = context;
    client *c = *slot;
    if (!c)
        return;
    *slot = nullptr;
    request_end(s->site, &c->request,
                how == MHD_REQUEST_TERMINATED_COMPLETED_OK ? c->request.reply.status
                : c->cut_off                               ? STATUS_TOO_SLOW
                                                           : STATUS_CLIENT_LEFT);
    enter(s, c, STAGE_IDLE);
}

/* ---- The loop ---- */

static void resume_answered(const server *s)
{
    for (order *o; (o = lanes_collect(s->site->lanes));) {
        client *c = o->owner;
        request_conclude(s->site, &c->request);
        enter(s, c, STAGE_TAKING);
        MHD_resume_connection(c->connection);
    }
}

/* The library does not watch a suspended connection, so its end may lie behind unread bytes. Of
 * another, it will read those, but it misses an end that comes with them. */
static bool has_left(const client *c)
{
    if (c->stage == STAGE_WAITING)
        return poll(&(struct pollfd){c->socket, .events = POLLRDHUP}, 1, 0) > 0;
    return recv(c->socket, &(char){}, 1, MSG_PEEK | MSG_DONTWAIT) == 0;
}

static void sweep(server *s)
{
    const double now = clock_seconds();
    if (now < s->swept + TICK_MILLISECONDS / 1e3)
        return;
    s->swept = now;
    client *c;
    LIST_FOREACH (c, &s->clients, link) {
        if (c->stage == STAGE_IDLE && s->draining)
            c->deadline = fmin(c->deadline, now + last_call_seconds);
        const bool left = c->stage != STAGE_TAKING && has_left(c);
        if (left && c->stage == STAGE_WAITING)
            lanes_abandon(s->site->lanes, &c->request.order);
        else if (left)
            shutdown(c->socket, SHUT_RDWR);
        else if (c->deadline < now)
            cut_off(c);
    }
}

static void await_events(const server *s)
{
    struct pollfd watched[] = {
        {MHD_get_daemon_info(s->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, .events = POLLIN},
        {lanes_bell(s->site->lanes), .events = POLLIN},
    };
    MHD_UNSIGNED_LONG_LONG due;
    if (!MHD_get_timeout(s->daemon, &due))
        due = TICK_MILLISECONDS;
    poll(watched, COUNT_OF(watched), (int)min_size(due, TICK_MILLISECONDS));
}

static size_t connection_limit(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0)
        return MOST_CONNECTIONS;
    return min_size(MOST_CONNECTIONS,
                    max_size(files.rlim_cur, 2 * OTHER_DESCRIPTORS) - OTHER_DESCRIPTORS);
}

bool serve(site *shared, listener *l, double timeout, error *err)
{
    server s = {.site = shared, .timeout = timeout, .most_connections = connection_limit()};
    s.daemon =
        MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, nullptr, nullptr, on_request,
                         &s, MHD_OPTION_LISTEN_SOCKET, l->socket, MHD_OPTION_CONNECTION_LIMIT,
                         (unsigned)s.most_connections, MHD_OPTION_NOTIFY_CONNECTION, on_connection,
                         &s, MHD_OPTION_NOTIFY_COMPLETED, on_request_end, &s, MHD_OPTION_END);
    if (!s.daemon)
        return FAIL(err, ERROR_IO, "%s: libmicrohttpd could not start", l->url);
    defer_interrupts();
    note("listening on %s", l->url);

    while (!s.draining || !LIST_EMPTY(&s.clients)) {
        await_events(&s);
        resume_answered(&s);
        sweep(&s);
        MHD_run(s.daemon);
        if (!s.draining && interrupt_is_pending()) {
            s.draining = true;
            MHD_quiesce_daemon(s.daemon);
            listener_close(l);
            note("stopping after the requests that have begun; another signal stops at once");
        }
    }
    MHD_stop_daemon(s.daemon);
    dismiss_interrupt();
    return true;
}
