/* The attack on one text, as a search sees it: ask about candidates, within the budgets. */
#pragma once

#include <stdatomic.h>

#include "attacks/screening.h"
#include "attacks/text_attack.h"

/* The current text with one more edit. */
typedef struct {
    edit edit;
    float word_cosine; /* of a synonym with the word that it replaces */
    float similarity;  /* by the sentence constraint; equal for all where there is none */

    appraisal answer;
    score_range range; /* where its score lies, if the answer was only screened */
    float merit;       /* what a search climbs: the score, and more for getting past the guard */
    float guard_score; /* NAN unless the guard saw it */
    bool succeeds;
} candidate;

typedef ARRAY(candidate) candidate_array;

typedef struct {
    const text_attack *attack;
    victim *victim;
    int truth;
    uint64_t seed;                /* this row's own */
    const atomic_bool *abandoned; /* set once another row of the call has failed */
    attacked_text *text;
    candidate best; /* the last that was adopted, or else the original; its edit is stale */
    arena scratch;  /* for the search; whoever takes from it may rewind it */

    size_t queries, guard_queries;
    row_status if_unsuccessful; /* ROW_FAILED until a budget runs out */
    double deadline;
    float lowest_score; /* of all that were probed */
} attempt;

static inline bool attempt_is_over(const attempt *a)
{
    return a->best.succeeds || a->if_unsuccessful != ROW_FAILED;
}

/* Counts `wanted` queries, or as many as the budget has left, and returns how many. Counting stands
 * apart from asking: a search counts what it is entitled to know, and asks only what it needs. */
size_t attempt_spend(attempt *a, size_t wanted);

/* Ends the attempt if its time is up. Fails if the caller has cancelled. */
bool attempt_check_clock(attempt *a, error *err);

/* Both fill in each one's answer, range and merit, and the first may only screen them. Those that
 * time runs out for get no answer, and the lowest merit. */
bool attempt_screen(attempt *a, candidate *candidates, size_t count, error *err);
bool attempt_probe(attempt *a, candidate *candidates, size_t count, error *err);

/* Of screened candidates, probes all that may have the highest score. It reorders them. */
bool attempt_find_best(attempt *a, candidate_array *candidates, error *err);

/* Counts and screens them, drops what the budget does not cover, finds out which succeed, and sorts
 * them: by merit, and then by text. If the first has more merit than `to_beat`, that is exact. */
bool attempt_compare(attempt *a, candidate_array *candidates, float to_beat, error *err);

/* The orders of that sort, and of texts alone, for qsort. */
int candidate_order(const void *first, const void *second);
int candidate_text_order(const void *first, const void *second);

/* Fills *report. Of *a, set the members up to `text`. */
bool attempt_run(attempt *a, attack_report *report, error *err);
