/* The processes that mpirun or srun started for one command. Without a launcher there is one.
 *
 * Rank 0, the leader, alone writes results and messages. A failure on any rank ends them all, so
 * these calls return none. They are for the main thread, and sleep while they wait. */
#pragma once

#include "base/array.h"
#include "buckler.h"
#include "cluster/transport.h"

/* Fails if there are several ranks and MPI cannot be had. */
bool ranks_join(error *err);

int rank_count(void);
int rank_number(void);

static inline bool is_leader(void)
{
    return rank_number() == 0;
}

/* On another rank than the leader, this hands it the error to tell, and does not return. */
void ranks_hand_over(const error *err);

/* With any status but 0 it ends the other ranks too, and may not return. */
void ranks_leave(int status);

/* For a failure while others are at work. It tidies up as an interrupt does. */
[[noreturn]] void ranks_abort(const error *err);

/* ---- Messages. Those of one topic, between two ranks, keep their order. ---- */

typedef enum { TOPIC_TASK, TOPIC_RESULT, TOPIC_DATA, TOPIC_FAILURE, TOPIC_FAREWELL } topic;

void rank_send(int to, topic about, str bytes);

/* Replaces *bytes. Returns false instead if the leader has left. */
bool rank_receive(int from, topic about, buffer *bytes);

/* Without waiting. Returns the sender, or ANY_RANK if nothing has come. */
int rank_poll(topic about, buffer *bytes);

/* One turn of a wait that began at `since`, by clock_seconds. */
void rank_idle(topic awaited, double since);

buckler_team ranks_as_team(void);
