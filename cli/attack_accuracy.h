/* What gradient attacks leave of a victim's accuracy: as a table, as JSON and as a report. */
#pragma once

#include "cli/attack_flags.h"
#include "cli/input.h"
#include "cli/output.h"
#include "cli/victim_labels.h"

extern const flag flag_transfer_from, flag_fates;

typedef struct {
    const options *options;
    gradient_attack_array attacks;
    input input; /* its labelled rows */
    models models;
    buckler_fate *fates; /* [attacks, rows] */
    const char *second_loss;
    double seconds;
} gradient_run;

/* A row for each attack, with warnings where its figure is in doubt. */
bool show_accuracies(const gradient_run *g, output *out, error *err);

/* Does nothing unless one is wanted. */
bool write_accuracy_report(const gradient_run *g, error *err);
