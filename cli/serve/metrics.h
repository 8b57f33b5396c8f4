/* What the server has done, for Prometheus. No label comes from a client. */
#pragma once

#include "cli/serve/lanes.h"

enum { FIRST_STATUS = 200, STATUS_COUNT = 400, DURATION_BOUNDS = 15 };

/* Statuses for requests that got no reply; the second is nginx's. */
enum { STATUS_TOO_SLOW = 408, STATUS_CLIENT_LEFT = 499 };

/* The endpoints of the tasks, and one for all else. */
enum { ENDPOINT_OTHER = TASK_COUNT, ENDPOINT_COUNT };

/* Zeroed at first. Only the server's thread touches it. */
typedef struct {
    uint64_t requests[ENDPOINT_COUNT][STATUS_COUNT];
    struct {
        uint64_t within[DURATION_BOUNDS];
        double seconds;
    } durations[TASK_COUNT];
    uint64_t decisions[DECISION_COUNT];
    size_t connections;
} metrics;

void count_request(metrics *m, size_t endpoint, unsigned status, double seconds);
void count_decisions(metrics *m, const order *o);

void put_metrics(page *p, const metrics *m, lanes *all);
