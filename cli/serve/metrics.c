#include "cli/serve/metrics.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

enum { STATUS_OK = 200 };

static const char *const endpoints[ENDPOINT_COUNT] = {"predict", "detect", "attack", "other"};
static const char *const decisions[DECISION_COUNT] = {"undecided", "clean", "adversarial"};
static const double bounds[DURATION_BOUNDS] = {0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25,
                                               0.5,   1,      2.5,   5,    10,    30,   60};

void count_request(metrics *m, size_t endpoint, unsigned status, double seconds)
{
    m->requests[endpoint][status - FIRST_STATUS]++;
    if (endpoint == ENDPOINT_OTHER || status != STATUS_OK)
        return;
    m->durations[endpoint].seconds += seconds;
    for (size_t i = 0; i < DURATION_BOUNDS; i++)
        m->durations[endpoint].within[i] += seconds <= bounds[i];
}

void count_decisions(metrics *m, const order *o)
{
    for (size_t i = 0; i < DECISION_COUNT; i++)
        m->decisions[i] += o->decisions[i];
}

/* Returns the name, for the samples that follow. */
static const char *put_family(page *p, const char *name, const char *type, const char *help)
{
    put(p, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
    return name;
}

static void put_requests(page *p, const metrics *m)
{
    const char *name = put_family(p, "buckler_requests_total", "counter", "Requests that ended.");
    for (size_t e = 0; e < ENDPOINT_COUNT; e++)
        for (int i = 0; i < STATUS_COUNT; i++)
            if (m->requests[e][i] > 0 || FIRST_STATUS + i == STATUS_OK)
                put(p, "%s{endpoint=\"%s\",code=\"%d\"} %" PRIu64 "\n", name, endpoints[e],
                    FIRST_STATUS + i, m->requests[e][i]);
}

static void put_durations(page *p, const metrics *m)
{
    const char *name = put_family(p, "buckler_request_duration_seconds", "histogram",
                                  "From a request's headers to the end of its results.");
    for (task t = 0; t < TASK_COUNT; t++) {
        const char *e = endpoints[t];
        const uint64_t count = m->requests[t][STATUS_OK - FIRST_STATUS];
        for (size_t i = 0; i < DURATION_BOUNDS; i++)
            put(p, "%s_bucket{endpoint=\"%s\",le=\"%g\"} %" PRIu64 "\n", name, e, bounds[i],
                m->durations[t].within[i]);
        put(p, "%s_bucket{endpoint=\"%s\",le=\"+Inf\"} %" PRIu64 "\n", name, e, count);
        put(p, "%s_sum{endpoint=\"%s\"} %.6f\n", name, e, m->durations[t].seconds);
        put(p, "%s_count{endpoint=\"%s\"} %" PRIu64 "\n", name, e, count);
    }
}

static void put_lanes(page *p, lanes *all)
{
    lane_figures each[LANE_COUNT];
    for (size_t i = 0; i < LANE_COUNT; i++)
        each[i] = lanes_measure(all, i);
    const char *name = put_family(p, "buckler_queued_requests", "gauge",
                                  "Requests that wait or are being answered.");
    for (size_t i = 0; i < LANE_COUNT; i++)
        put(p, "%s{lane=\"%s\"} %zu\n", name, each[i].name, each[i].orders);
    name = put_family(p, "buckler_batches_total", "counter", "Batches that the models were given.");
    for (size_t i = 0; i < LANE_COUNT; i++)
        put(p, "%s{lane=\"%s\"} %" PRIu64 "\n", name, each[i].name, each[i].batches);
    name = put_family(p, "buckler_texts_total", "counter", "Texts in those batches.");
    for (size_t i = 0; i < LANE_COUNT; i++)
        put(p, "%s{lane=\"%s\"} %" PRIu64 "\n", name, each[i].name, each[i].texts);
}

static double resident_bytes(void)
{
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file)
        return NAN;
    char line[128];
    const char *second = fgets(line, sizeof line, file) ? strchr(line, ' ') : nullptr;
    fclose(file);
    return second ? strtod(second, nullptr) * getpagesize() : NAN;
}

void put_metrics(page *p, const metrics *m, lanes *all)
{
    put_requests(p, m);
    put_durations(p, m);
    put_lanes(p, all);
    const char *name = put_family(p, "buckler_verdicts_total", "counter", "Texts, by verdict.");
    for (size_t i = 0; i < DECISION_COUNT; i++)
        put(p, "%s{verdict=\"%s\"} %" PRIu64 "\n", name, decisions[i], m->decisions[i]);
    name = put_family(p, "buckler_connections", "gauge", "Open connections.");
    put(p, "%s %zu\n", name, m->connections);
    name = put_family(p, "process_resident_memory_bytes", "gauge", "Resident memory.");
    put(p, "%s %.0f\n", name, resident_bytes());
}
