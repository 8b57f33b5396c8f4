#include "cli/serve/lanes.h"

#include <errno.h>
#include <math.h>
#include <omp.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "cli/answer.h"

/* Work is counted in bytes of text. */
enum {
    TEXT_WORK = 16, /* what even an empty text costs */
    SHORT_TEXT_WORK = 512,
    SHORT_ORDER_WORK = 4096,
    FIRST_BATCH_WORK = 1024,
    BATCH_GROWTH = 4,
    MOST_BATCH_TEXTS = 1024,
};

enum { MOST_ATTACKS = 4, BACKGROUND_NICENESS = 5 };

/* Enough that a batch wastes little, and so the longest that an order waits for its first turn. */
static constexpr double batch_seconds = 1;

/* The whole order is short; or each of its texts is; or one is not. */
typedef enum { SHAPE_SHORT, SHAPE_MANY, SHAPE_LONG, SHAPE_COUNT } shape;

enum { ATTACK_LANE = TASK_ATTACK * SHAPE_COUNT };

static const char *const lane_names[LANE_COUNT] = {
    "predict-short", "predict-many", "predict-long", "detect-short",
    "detect-many",   "detect-long",  "attack",
};

typedef TAILQ_HEAD(, order) order_queue;

typedef struct lane {
    lanes *all;
    pthread_t thread;
    pthread_cond_t woken;
    size_t depth, most_texts;
    bool background;
    order_queue queue;
    lane_figures figures;

    /* Its thread's own: the batch, and the work that the next may hold. */
    buckler_text texts[MOST_BATCH_TEXTS];
    order *orders[MOST_BATCH_TEXTS];
    size_t allowance;
} lane;

struct lanes {
    const service *service;
    int bell;
    size_t started;
    pthread_mutex_t lock; /* of all below */
    bool closing;
    order_queue ended;
    lane each[LANE_COUNT];
};

static size_t work_of(buckler_text text)
{
    return TEXT_WORK + text.size;
}

static bool is_over(const order *o)
{
    return o->answered == o->count || o->results.failure.kind != ERROR_NONE || o->abandoned;
}

/* ---- Under the lock ---- */

/* To the back of its lane, or out of it. */
static void pass_on(lane *l, order *o)
{
    o->queued = !is_over(o);
    if (o->queued) {
        TAILQ_INSERT_TAIL(&l->queue, o, link);
        return;
    }
    l->figures.orders--;
    TAILQ_INSERT_TAIL(&l->all->ended, o, link);
    eventfd_write(l->all->bell, 1);
}

static void take_out(lane *l, order *o)
{
    TAILQ_REMOVE(&l->queue, o, link);
    o->queued = false;
}

static mixed_batch take_batch(lane *l, size_t *work)
{
    const size_t share = l->allowance / l->figures.orders;
    size_t count = 0;
    *work = 0;
    for (order *o; (o = TAILQ_FIRST(&l->queue)) && *work < l->allowance && count < l->most_texts;) {
        take_out(l, o);
        const size_t until = *work + max_size(share, 1);
        for (size_t i = o->answered; i < o->count && *work < until && count < l->most_texts; i++) {
            l->texts[count] = o->texts[i];
            l->orders[count++] = o;
            *work += work_of(o->texts[i]);
        }
    }
    return (mixed_batch){l->texts, l->orders, count};
}

static void return_batch(lane *l, mixed_batch b)
{
    l->figures.batches++;
    l->figures.texts += b.count;
    for (size_t i = 0; i < b.count; i++)
        if (i == 0 || b.orders[i] != b.orders[i - 1])
            pass_on(l, b.orders[i]);
}

/* False when the lanes close. While a process has more OpenMP threads than cores, all of them sleep
 * between layers and are slow to wake. So a lane that is idle for a second lets its own go. */
static bool await_orders(lane *l)
{
    lanes *all = l->all;
    struct timespec idle;
    clock_gettime(CLOCK_MONOTONIC, &idle);
    idle.tv_sec++;
    for (bool has_team = true; TAILQ_EMPTY(&l->queue) && !all->closing;) {
        if (!has_team) {
            pthread_cond_wait(&l->woken, &all->lock);
        } else if (pthread_cond_clockwait(&l->woken, &all->lock, CLOCK_MONOTONIC, &idle) != 0) {
            pthread_mutex_unlock(&all->lock);
            omp_pause_resource_all(omp_pause_soft);
            pthread_mutex_lock(&all->lock);
            has_team = false;
        }
    }
    return !all->closing;
}

/* ---- A lane's thread ---- */

static mixed_batch slice(mixed_batch b, size_t first, size_t end)
{
    return (mixed_batch){b.texts + first, b.orders + first, end - first};
}

/* The words of a victim's server may quote a text, so they go only to a batch's sole order. */
static void fail_for_outage(mixed_batch b, error err)
{
    if (b.orders[0] != b.orders[b.count - 1])
        error_set(&err, ERROR_IO, "the classifier's own server failed");
    for (size_t i = 0; i < b.count; i++)
        b.orders[i]->results.failure = err;
}

/* The library refuses a batch as a whole. Halving it fails only the order that is to blame. But
 * each half would wait out all the tries of a victim's server again. */
static void answer(const service *s, mixed_batch b)
{
    while (b.count > 0 && is_over(b.orders[0]))
        b = slice(b, 1, b.count);
    error err;
    if (b.count == 0 || service_answer(s, b, &err))
        return;
    if (err.kind == ERROR_IO) {
        fail_for_outage(b, err);
    } else if (b.count > 1) {
        answer(s, slice(b, 0, b.count / 2));
        answer(s, slice(b, b.count / 2, b.count));
    } else {
        forget_place(&err);
        error_locate(&err, "text %zu", b.orders[0]->answered + 1);
        b.orders[0]->results.failure = err;
    }
}

/* It grows by steps, since a batch that the cache answered says little about the next. */
static size_t next_allowance(size_t work, double seconds)
{
    const size_t most = max_size(FIRST_BATCH_WORK, BATCH_GROWTH * work);
    return (size_t)fmin(1 + (double)work * batch_seconds / seconds, (double)most);
}

static void *run_lane(void *context)
{
    lane *l = context;
    if (l->background) /* on Linux, for this thread and those that it starts */
        setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + BACKGROUND_NICENESS);
    pthread_mutex_lock(&l->all->lock);
    while (await_orders(l)) {
        size_t work;
        const mixed_batch b = take_batch(l, &work);
        pthread_mutex_unlock(&l->all->lock);
        const double started = clock_seconds();
        answer(l->all->service, b);
        l->allowance = next_allowance(work, clock_seconds() - started);
        pthread_mutex_lock(&l->all->lock);
        return_batch(l, b);
    }
    pthread_mutex_unlock(&l->all->lock);
    return nullptr;
}

/* ---- The server's thread ---- */

static bool start_lane(lanes *all, size_t depth, error *err)
{
    const size_t index = all->started;
    const bool attacks = index == ATTACK_LANE;
    lane *l = &all->each[index];
    *l = (lane){
        .all = all,
        .woken = PTHREAD_COND_INITIALIZER,
        .depth = attacks ? min_size(depth, MOST_ATTACKS) : depth,
        .most_texts = attacks ? 1 : MOST_BATCH_TEXTS,
        .background = attacks || index % SHAPE_COUNT != SHAPE_SHORT,
        .queue = TAILQ_HEAD_INITIALIZER(l->queue),
        .figures.name = lane_names[index],
        .allowance = FIRST_BATCH_WORK,
    };
    if ((errno = pthread_create(&l->thread, nullptr, run_lane, l)) != 0)
        return FAIL_ERRNO(err, "starting a thread");
    all->started++;
    return true;
}

bool lanes_open(const service *s, size_t depth, lanes **out, error *err)
{
    lanes *all = *out = calloc(1, sizeof *all);
    if (!all)
        return FAIL_MEMORY(err);
    omp_pause_resource_all(omp_pause_soft); /* the team that opened the models: see await_orders */
    all->service = s;
    pthread_mutex_init(&all->lock, nullptr);
    TAILQ_INIT(&all->ended);
    bool ok = (all->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE)) >= 0 ||
              FAIL_ERRNO(err, "eventfd");
    while (ok && all->started < LANE_COUNT)
        ok = start_lane(all, depth, err);
    if (!ok) {
        lanes_close(all);
        *out = nullptr;
    }
    return ok;
}

void lanes_close(lanes *all)
{
    if (!all)
        return;
    pthread_mutex_lock(&all->lock);
    all->closing = true;
    pthread_mutex_unlock(&all->lock);
    for (lane *l = all->each; l < all->each + all->started; l++) {
        pthread_cond_signal(&l->woken);
        pthread_join(l->thread, nullptr);
    }
    if (all->bell >= 0)
        close(all->bell);
    free(all);
}

static size_t lane_for(const order *o)
{
    if (o->task == TASK_ATTACK)
        return ATTACK_LANE;
    size_t total = 0, largest = 0;
    for (size_t i = 0; i < o->count; i++) {
        total += work_of(o->texts[i]);
        largest = max_size(largest, work_of(o->texts[i]));
    }
    const shape s = largest > SHORT_TEXT_WORK  ? SHAPE_LONG
                    : total > SHORT_ORDER_WORK ? SHAPE_MANY
                                               : SHAPE_SHORT;
    return o->task * SHAPE_COUNT + s;
}

bool lanes_submit(lanes *all, order *o)
{
    lane *l = o->lane = &all->each[lane_for(o)];
    pthread_mutex_lock(&all->lock);
    const bool admitted = l->figures.orders < l->depth;
    if (admitted) {
        l->figures.orders++;
        pass_on(l, o);
    }
    pthread_mutex_unlock(&all->lock);
    pthread_cond_signal(&l->woken);
    return admitted;
}

void lanes_abandon(lanes *all, order *o)
{
    pthread_mutex_lock(&all->lock);
    o->abandoned = true;
    if (o->queued) {
        take_out(o->lane, o);
        pass_on(o->lane, o);
    }
    pthread_mutex_unlock(&all->lock);
}

int lanes_bell(const lanes *all)
{
    return all->bell;
}

order *lanes_collect(lanes *all)
{
    pthread_mutex_lock(&all->lock);
    order *o = TAILQ_FIRST(&all->ended);
    if (o) {
        TAILQ_REMOVE(&all->ended, o, link);
        eventfd_read(all->bell, &(eventfd_t){});
    }
    pthread_mutex_unlock(&all->lock);
    return o;
}

lane_figures lanes_measure(lanes *all, size_t index)
{
    pthread_mutex_lock(&all->lock);
    const lane_figures figures = all->each[index].figures;
    pthread_mutex_unlock(&all->lock);
    return figures;
}
