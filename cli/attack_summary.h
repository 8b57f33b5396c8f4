/* TextAttack's summary of a run, gathered row by row. */
#pragma once

#include "cli/report/report.h"
#include "cli/victim_labels.h"

enum { ATTACK_STATUS_COUNT = BUCKLER_ATTACK_TOO_LONG + 1 };

typedef struct {
    const char *name;        /* ours */
    const char *result_type; /* the nearest of TextAttack's three */
    const char *line;        /* of the summary, for those that TextAttack lacks */
} status_words;

extern const status_words attack_statuses[ATTACK_STATUS_COUNT];

typedef struct {
    size_t count;
    double sum;
} running_mean;

typedef struct attack_details attack_details;

typedef struct {
    size_t rows, by_status[ATTACK_STATUS_COUNT];
    size_t put_right; /* skipped as misclassified, but changed all the same, into the true label */
    running_mean changed_percent, words, queries, similarity;
    usual_answers usual;     /* before the attack */
    attack_details *details; /* for a report, or nullptr */
} attack_totals;

/* Reads only status, the labels, words, changed_words, queries and similarity. */
void totals_add(attack_totals *t, const buckler_attack_result *r);

/* Of the victim, before the attack. */
tally totals_accuracy(const attack_totals *t);

void put_summary_table(page *p, const attack_totals *t);
void report_summary(report *r, const attack_totals *t);
void put_summary_json(page *p, const attack_totals *t); /* the members of an object */
