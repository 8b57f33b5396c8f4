/* Work that the leader cuts into tasks and deals to the ranks, itself among them, as each becomes
 * free. Tasks and results are bytes. A single process does them one after the other. */
#pragma once

#include "base/array.h"
#include "base/numbers.h"

/* Appends the result. On the leader it may run beside `next` and `take`, on another thread. */
typedef bool task_worker(void *context, str task, buffer *result, error *err);

typedef struct {
    int rank;    /* that will get the task */
    size_t size; /* the items that it should do in a moment, by its earlier tasks */
    int ranks;   /* that share the deal */
    bool quiet;  /* no task is out, so there is nothing else to wait for */
} task_request;

/* Of `left` items, no more than lets the ranks end together. */
static inline size_t task_size(task_request wanted, size_t left)
{
    return min_size(wanted.size,
                    wanted.ranks > 1 ? divide_up(left, 2 * (size_t)wanted.ranks) : left);
}

typedef struct {
    /* Appends a task, or nothing if there is none for now. With none out, that ends the deal. */
    bool (*next)(void *context, task_request wanted, buffer *task, error *err);
    task_worker *work;
    bool (*take)(void *context, str task, str result, error *err);
    void *context;
    bool in_order;  /* results are taken in the order of their tasks, and not as they come */
    bool unshared;  /* the leader does them all */
    size_t largest; /* of a request's size */
    int threads;    /* of a rank; 0 for OpenMP's */
} dealer;

/* On the leader. With several ranks, a failure ends them all at once, and this does not return. */
bool deal(const dealer *d, error *err);

/* On the other ranks: does the tasks of every deal, until the leader dismisses or leaves. */
bool work_for_leader(task_worker *work, void *context, error *err);
void dismiss_ranks(void);
