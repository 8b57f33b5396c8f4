/* One round of a detector over some of the corpus's texts, which ranks may share. The leader's
 * cache is the one that counts: a task carries what it holds about the texts, and a result what the
 * rank has added. */
#pragma once

#include "cli/eval/trial.h"

typedef struct {
    const size_t *indexes; /* of the chosen texts */
    size_t count;
    text_score *scores; /* [chosen]; or nullptr, only to fill the cache */
    double *seconds;    /* which the processor's time is added to */
    bool shared;        /* every rank has this very detector, and is following */
} scoring_round;

bool play_round(hearing *h, scoring_round r, error *err);

/* On the other ranks, until they are dismissed. */
bool follow_rounds(hearing *h, error *err);
