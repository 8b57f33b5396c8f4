#include "cli/cluster/dealer.h"

#include <math.h>
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>

#include "base/clock.h"
#include "cli/cluster/ranks.h"
#include "cli/progress.h"

/* While one slow task holds up the results after it, ranks go on until so much is waiting. */
enum { MOST_WAITING_BYTES = 256 << 20 };

typedef struct ticket ticket;
struct ticket {
    buffer task, result;
    bool done;
    ticket *later;
};

typedef struct {
    ticket *at_work; /* nullptr if it is free */
    double since;
    size_t size;
} hand;

/* The leader's own tasks run on a second thread, so that no rank waits for it to finish one. */
typedef struct {
    pthread_t thread;
    int threads;
    sem_t given, finished;
    bool ok;
    error failure;
} understudy;

typedef struct {
    const dealer *dealer;
    int ranks;
    hand *hands; /* [ranks] */
    size_t busy;
    ticket *first, **end; /* those not yet taken, in the order of dealing */
    size_t waiting_bytes;
    double started;
    understudy own;
} game;

static void ticket_free(ticket *t)
{
    array_free(&t->task);
    array_free(&t->result);
    free(t);
}

/* ---- The leader's own tasks ---- */

static void work_own(game *g)
{
    ticket *t = g->hands->at_work;
    g->own.ok =
        g->dealer->work(g->dealer->context, buffer_str(&t->task), &t->result, &g->own.failure);
    sem_post(&g->own.finished);
}

static void *stand_in(void *context)
{
    game *g = context;
    omp_set_num_threads(g->own.threads);
    for (;;) {
        if (sem_wait(&g->own.given) != 0)
            continue; /* a signal */
        if (!g->hands->at_work)
            return nullptr;
        work_own(g);
    }
}

/* ---- Dealing ---- */

static void hand_out(game *g, int rank, ticket *t)
{
    g->hands[rank].at_work = *g->end = t;
    g->hands[rank].since = clock_seconds();
    g->end = &t->later;
    g->busy++;
    if (rank > 0)
        rank_send(rank, TOPIC_TASK, buffer_str(&t->task));
    else if (g->ranks > 1)
        sem_post(&g->own.given);
    else
        work_own(g);
}

static bool fill_hands(game *g, error *err)
{
    for (int rank = 0; rank < g->ranks && g->waiting_bytes < MOST_WAITING_BYTES; rank++) {
        if (g->hands[rank].at_work)
            continue;
        ticket *t = calloc(1, sizeof *t);
        if (!t)
            return FAIL_MEMORY(err);
        const task_request wanted = {rank, g->hands[rank].size, g->ranks, g->busy == 0};
        const bool ok = g->dealer->next(g->dealer->context, wanted, &t->task, err);
        if (!ok || t->task.count == 0) {
            ticket_free(t);
            return ok;
        }
        hand_out(g, rank, t);
    }
    return true;
}

/* Short tasks let the ranks end together, and long ones keep threads and kernels busy. So they grow
 * with the threads and with the length of the run, up to about a second. */
static size_t next_size(const game *g, const hand *h)
{
    const size_t largest = max_size(g->dealer->largest, 1);
    const int threads = g->dealer->threads ?: g->own.threads;
    const double now = clock_seconds(), seconds = now - h->since,
                 aim = fmin(fmax(0.25 * threads, (now - g->started) / 20), 1);
    return g->ranks == 1       ? next_batch_size(h->size, seconds, largest)
           : seconds < aim     ? min_size(2 * h->size, largest)
           : seconds > 4 * aim ? divide_up(h->size, 2)
                               : h->size;
}

static bool await_result(game *g, error *err)
{
    buffer result = {};
    int rank;
    for (const double since = clock_seconds();; rank_idle(TOPIC_RESULT, since)) {
        rank = sem_trywait(&g->own.finished) == 0 ? 0 : rank_poll(TOPIC_RESULT, &result);
        if (rank != ANY_RANK)
            break;
    }
    hand *h = &g->hands[rank];
    ticket *t = h->at_work;
    if (rank > 0)
        t->result = result;
    t->done = true;
    g->waiting_bytes += t->task.count + t->result.count;
    g->busy--;
    *h = (hand){.size = next_size(g, h)};
    if (rank == 0 && !g->own.ok)
        *err = g->own.failure;
    return rank > 0 || g->own.ok;
}

static bool take_results(game *g, error *err)
{
    for (ticket **at = &g->first, *t; (t = *at) && (t->done || !g->dealer->in_order);) {
        if (!t->done) {
            at = &t->later;
            continue;
        }
        if (!g->dealer->take(g->dealer->context, buffer_str(&t->task), buffer_str(&t->result), err))
            return false;
        if (!(*at = t->later))
            g->end = at;
        g->waiting_bytes -= t->task.count + t->result.count;
        ticket_free(t);
    }
    return true;
}

bool deal(const dealer *d, error *err)
{
    const int ranks = d->unshared ? 1 : rank_count();
    const bool alone = ranks == 1;
    game g = {d,
              ranks,
              calloc((size_t)ranks, sizeof *g.hands),
              .end = &g.first,
              .started = clock_seconds(),
              .own.threads = omp_get_max_threads()};
    sem_init(&g.own.given, false, 0);
    sem_init(&g.own.finished, false, 0);
    bool ok = (g.hands && (alone || pthread_create(&g.own.thread, nullptr, stand_in, &g) == 0)) ||
              FAIL_MEMORY(err);
    for (int rank = 0; ok && rank < ranks; rank++)
        g.hands[rank].size = 1;
    while (ok && (ok = fill_hands(&g, err)) && g.busy > 0)
        ok = await_result(&g, err) && take_results(&g, err);

    if (!alone) {
        if (!ok)
            ranks_abort(err);
        sem_post(&g.own.given);
        pthread_join(g.own.thread, nullptr);
    }
    if (g.first) /* the one that failed */
        ticket_free(g.first);
    sem_destroy(&g.own.given);
    sem_destroy(&g.own.finished);
    free(g.hands);
    return ok;
}

/* ---- The other ranks. An empty task dismisses them. ---- */

bool work_for_leader(task_worker *work, void *context, error *err)
{
    buffer task = {}, result = {};
    bool ok = true;
    while (ok && rank_receive(0, TOPIC_TASK, &task) && task.count > 0) {
        result.count = 0;
        if ((ok = work(context, buffer_str(&task), &result, err)))
            rank_send(0, TOPIC_RESULT, buffer_str(&result));
    }
    array_free(&task);
    array_free(&result);
    return ok;
}

void dismiss_ranks(void)
{
    for (int rank = 1; rank < rank_count(); rank++)
        rank_send(rank, TOPIC_TASK, str_of(""));
}
