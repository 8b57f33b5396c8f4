#include "attacks/robustness.h"

#include <omp.h>
#include <stdatomic.h>

#include "base/numbers.h"

/* Threads share out one pass's memory, but none gets less than this part of it, as a small pass
 * spends its time on reading the weights. */
enum { SMALLEST_PART = 8 };

typedef struct {
    const attacker *by;
    const gradient_attack *attacks;
    size_t attack_count;
    example_list all;
    attack_watcher watcher;
    fate *fates;
    error *err;

    size_t part_ids;
    example_list rest;
    atomic_size_t done;
    atomic_bool failed;
} survey;

/* Takes parts until none is left. */
static void work(survey *s, int threads, bool reports)
{
    error cause;
    bool ok = true;
    while (ok && !s->failed) {
        example_list part;
#pragma omp critical(robustness_parts)
        part = take_examples(s->by->model, &s->rest, s->part_ids);
        if (part.count == 0)
            return;
        ok = (!reports || s->watcher.report(s->watcher.context, s->done, s->all.count, &cause)) &&
             gradient_decide(s->by, s->attacks, s->attack_count, part, threads,
                             s->fates + (part.items - s->all.items), s->all.count, &cause);
        s->done += part.count;
    }
    if (!ok && !atomic_exchange(&s->failed, true))
        *s->err = cause;
}

static void work_apart(void *s)
{
    work(s, 1, omp_get_thread_num() == 0);
}

bool measure_robustness(const attacker *a, const gradient_attack *attacks, size_t attack_count,
                        example_list examples, attack_watcher watcher, fate *fates, error *err)
{
    const size_t threads = (size_t)a->model->runtime->threads;
    const size_t pass_ids = min_size(a->model->pass_ids, (a->source ?: a->model)->pass_ids);
    size_t ids = 0, longest = 0;
    for (size_t i = 0; i < examples.count; i++) {
        const size_t cost = example_cost(a->model, &examples.items[i]);
        ids += cost;
        longest = max_size(longest, cost);
    }
    survey s = {
        .by = a,
        .attacks = attacks,
        .attack_count = attack_count,
        .all = examples,
        .watcher = watcher,
        .fates = fates,
        .err = err,
        .part_ids = pass_ids,
        .rest = examples,
    };

    /* With enough to share out, each thread attacks parts of its own and never waits. With less,
     * the threads split each layer. */
    const size_t share = divide_up(pass_ids, min_size(threads, SMALLEST_PART));
    if (threads > 1 && longest <= share && ids >= threads * share) {
        s.part_ids = share;
        watch_team((int)threads, work_apart, &s);
    } else {
        work(&s, (int)threads, true);
    }
    return !s.failed;
}
