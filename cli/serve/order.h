/* The texts of one request, on their way through the models. */
#pragma once

#include <stdatomic.h>
#include <sys/queue.h>

#include "buckler.h"
#include "cli/page.h"

typedef enum { TASK_PREDICT, TASK_DETECT, TASK_ATTACK, TASK_COUNT } task;

enum { DECISION_COUNT = BUCKLER_ADVERSARIAL - BUCKLER_UNDECIDED + 1 };

typedef struct order {
    task task;
    const buckler_attacker *attacker; /* for TASK_ATTACK */
    const buckler_text *texts;
    size_t count;
    void *owner;
    atomic_bool abandoned; /* nobody waits for it any more */

    /* Its lane's thread has these to itself, until the order is collected. */
    page results; /* an object is appended for each text, in order; or else its failure is set */
    size_t answered;
    size_t decisions[DECISION_COUNT]; /* from BUCKLER_UNDECIDED up */

    /* Private to the lanes. */
    struct lane *lane;
    bool queued;
    TAILQ_ENTRY(order) link;
} order;
