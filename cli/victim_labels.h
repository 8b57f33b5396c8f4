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

/* Worse than guessing usually means that the data and the model order their labels differently. */
void warn_if_below_chance(tally t, const buckler_victim *victim, const char *input_name);

/* The width of the victim's longest label name, for a column of them. */
size_t label_columns(const buckler_victim_info *victim);
