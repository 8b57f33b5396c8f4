/* A victim's labels: read from the input, compared with its answers, and shown. */
#pragma once

#include "buckler.h"
#include "cli/options.h"
#include "eval/metrics.h"
#include "io/labels.h"

typedef struct {
    size_t labelled, correct;
} tally;

/* The victim's labels, and --label-map. The caller closes *out. */
bool open_label_map(const options *o, const buckler_victim *victim, label_map **out, error *err);

/* `truth` may be LABEL_NONE, which is not counted. */
void tally_add(tally *t, int truth, int predicted);

/* NAN if no row had a label. */
double tally_accuracy(tally t);
interval tally_interval(tally t); /* 95%, of that */

enum { MOST_WATCHED_LABELS = 1000 };

/* For each true label, Boyer and Moore's vote on the victim's answers. A zeroed one is empty. */
typedef struct {
    struct label_vote {
        size_t rows;
        size_t lead; /* at least so many of them got the answer */
        int answer;
    } of[MOST_WATCHED_LABELS];
} usual_answers;

void usual_answers_add(usual_answers *u, int truth, int predicted); /* as tally_add */

/* Warns of the signs that the data and the model order their labels differently: an accuracy below
 * chance, or labels that mostly get one another as the answer. */
void warn_of_label_order(tally t, const usual_answers *u, const buckler_victim *victim,
                         const char *input_name);

/* The width of the victim's longest label name, for a column of them. */
size_t label_columns(const buckler_victim_info *victim);
