#include "base/utf8.h"
#include "cli/flags.h"
#include "cli/serve/server.h"

static const flag flag_host = {
    .name = "host",
    .argument = "ADDRESS",
    .help = "to listen on; any but a loopback address needs a token",
    .fallback = "127.0.0.1",
};
static const flag flag_port = {
    .name = "port",
    .kind = FLAG_INTEGER,
    .argument = "N",
    .help = "to listen on, or 0 for any free one",
    .fallback = "8080",
    .most = UINT16_MAX,
};
static const flag flag_token_file = {
    .name = "token-file",
    .argument = "FILE",
    .help = "holds the token that clients must send, in place of " TOKEN_VARIABLE,
};
static const flag flag_max_texts = {
    .name = "max-texts",
    .kind = FLAG_INTEGER,
    .argument = "N",
    .help = "in one request",
    .fallback = "1024",
    .least = 1,
    .most = 1 << 16,
};
static const flag flag_max_body = {
    .name = "max-body",
    .kind = FLAG_INTEGER,
    .argument = "BYTES",
    .help = "of one request",
    .fallback = "4194304",
    .least = 1024,
    .most = TEXT_MAX_BYTES,
};
static const flag flag_max_queue = {
    .name = "max-queue",
    .kind = FLAG_INTEGER,
    .argument = "N",
    .help = "the requests of one kind and size that may wait",
    .fallback = "128",
    .least = 1,
    .most = 1000,
};
static const flag flag_client_timeout = {
    .name = "client-timeout",
    .kind = FLAG_INTEGER,
    .argument = "SECONDS",
    .help = "to send a request's headers, to send its body, and to take the reply",
    .fallback = "30",
    .least = 1,
    .most = 86400,
};
static const flag_group server_flags = {
    "Server",
    FLAGS(&flag_host, &flag_port, &flag_token_file, &flag_max_texts, &flag_max_body,
          &flag_max_queue, &flag_client_timeout),
};

static bool run(const options *o, error *err)
{
    site s = {.most_texts = option_integer(o, &flag_max_texts),
              .most_body_bytes = option_integer(o, &flag_max_body)};
    listener l = {.socket = -1};
    const bool ok =
        token_read(option_text(o, &flag_token_file), &s.token, err) &&
        listener_open(&l, option_text(o, &flag_host), option_text(o, &flag_port), &s.token, err) &&
        service_open(&s.service, o, err) &&
        lanes_open(&s.service, option_integer(o, &flag_max_queue), &s.lanes, err) &&
        serve(&s, &l, option_number(o, &flag_client_timeout), err);
    lanes_close(s.lanes);
    service_close(&s.service);
    listener_close(&l);
    return ok;
}

const command serve_command = {
    .name = "serve",
    .summary = "classify and guard texts over HTTP, with a page to try them on",
    .description =
        "POST /v1/predict and /v1/detect take {\"texts\": [...]} and return {\"results\": [...]}, "
        "the objects that --json prints. There are also /v1/attack, /v1/model, /healthz, /metrics, "
        "and a page at /. With --detector none, it loads the classifier alone.\n\n"
        "SIGTERM or Ctrl-C stops it, after the requests that have begun.",
    .example = "--victim ./my-model --guard guard.json --port 8080",
    .groups =
        GROUPS(OWN_FLAGS(&flag_victim, &flag_label, &flag_detector, &flag_threshold, &flag_guard),
               &server_flags, &masking_flags, &served_attack_flags, &runtime_flags),
    .run = run,
};
