/* Connections, on libmicrohttpd. One thread serves them all, and never waits for a model. */
#pragma once

#include "cli/serve/request.h"

/* Serves until a signal comes. It then closes the listener, and answers the requests that have
 * begun. A client has `timeout` seconds for each of a request's head, its body and its reply. */
bool serve(site *s, listener *l, double timeout, error *err);
