/* host alone|threads|fork|cancel VICTIM MLM SCRATCH THREADS
 * Uses the library as a larger program would, in the locale of its environment. Prints a digest of
 * each job's results, which no mode may change. */
#include <inttypes.h>
#include <locale.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/library/jobs.h"

enum { WORKERS = 3, PATIENCE_SECONDS = 300 };

static void require(bool holds, const job *j, const char *otherwise)
{
    if (holds)
        return;
    fprintf(stderr, "%s: %s\n", j->name, otherwise);
    exit(EXIT_FAILURE);
}

static void finish(const job *j, attempt *a)
{
    require(j->run(a) == BUCKLER_OK, j, a->err.message);
}

static uint64_t alone(const handles *h, const job *j)
{
    attempt a = {.with = h};
    finish(j, &a);
    return a.digest;
}

/* ---- Several threads start each job at once, while its caches are cold ---- */

typedef struct {
    const job *job;
    attempt attempt;
    pthread_barrier_t *start;
    pthread_t thread;
} worker;

static void *work(void *context)
{
    worker *w = context;
    pthread_barrier_wait(w->start);
    finish(w->job, &w->attempt);
    return nullptr;
}

static uint64_t in_threads(const handles *h, const job *j)
{
    worker all[WORKERS];
    pthread_barrier_t start;
    pthread_barrier_init(&start, nullptr, WORKERS);
    for (int i = 0; i < WORKERS; i++) {
        all[i] = (worker){j, {h, .worker = i}, .start = &start};
        require(pthread_create(&all[i].thread, nullptr, work, &all[i]) == 0, j, "no thread");
    }
    for (int i = 0; i < WORKERS; i++) {
        pthread_join(all[i].thread, nullptr);
        require(all[i].attempt.digest == all[0].attempt.digest, j, "the threads disagree");
    }
    pthread_barrier_destroy(&start);
    return all[0].attempt.digest;
}

/* ---- Cancelling, ever later, until the job gets through ---- */

/* The clock that spaces reports out runs so fast here that every chance to report is taken. */
int clock_gettime(clockid_t clock, struct timespec *now) /* NOLINT(readability-inconsistent-*) */
{
    static atomic_long seconds;
    if (clock != CLOCK_MONOTONIC_COARSE)
        return (int)syscall(SYS_clock_gettime, clock, now);
    *now = (struct timespec){.tv_sec = ++seconds};
    return 0;
}

typedef struct {
    const job *job;
    pthread_t caller;
    size_t reports, last;
} countdown;

static bool count_down(void *context, const char *what, uint64_t done, uint64_t total)
{
    countdown *c = context;
    require(pthread_equal(pthread_self(), c->caller), c->job, "a report came from another thread");
    require(*what && done <= total, c->job, "a report makes no sense");
    require(c->reports < c->last, c->job, "a report came after the one that cancelled");
    return ++c->reports < c->last;
}

static uint64_t after_cancelling(const handles *h, const job *j)
{
    for (size_t last = 1, most = 0;; last += 1 + last / 2) {
        countdown c = {j, pthread_self(), .last = last};
        attempt a = {h, .progress = {count_down, &c}};
        const buckler_status status = j->run(&a);
        require(status == (c.reports == last ? BUCKLER_ERROR_CANCELLED : BUCKLER_OK), j,
                status ? a.err.message : "it ignored being cancelled");
        most = c.reports > most ? c.reports : most;
        if (status == BUCKLER_OK) {
            require(!j->takes_progress || most > 2, j, "it reported only its start and its end");
            return a.digest;
        }
    }
}

/* ---- The whole ---- */

static void print_digests(const handles *h, uint64_t (*run)(const handles *h, const job *j))
{
    for (const job *j = jobs; j < jobs + JOB_COUNT; j++)
        printf("%s %016" PRIx64 "\n", j->name, run(h, j));
    fflush(stdout);
}

/* The parent has just used its OpenMP threads. */
static bool print_in_child(const handles *h)
{
    alone(h, jobs);
    const pid_t child = fork();
    if (child == 0) {
        alarm(PATIENCE_SECONDS);
        print_digests(h, alone);
        _exit(EXIT_SUCCESS);
    }
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

int main(int argc, char **argv)
{
    if (argc != 6 || !setlocale(LC_ALL, ""))
        return EXIT_FAILURE;
    alarm(PATIENCE_SECONDS);
    const char *mode = argv[1];
    handles h = {.scratch = argv[4], .options.threads = (int)strtol(argv[5], nullptr, 10)};
    buckler_error err;
    bool ok = handles_open(&h, argv[2], argv[3], &err);
    if (!ok)
        fprintf(stderr, "%s\n", err.message);
    else if (strcmp(mode, "fork") == 0)
        ok = print_in_child(&h);
    else
        print_digests(&h, strcmp(mode, "threads") == 0  ? in_threads
                          : strcmp(mode, "cancel") == 0 ? after_cancelling
                                                        : alone);
    handles_close(&h);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
