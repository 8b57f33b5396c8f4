/* The training and test rows of a command line, whole in memory. */
#pragma once

#include "buckler.h"
#include "cli/options.h"
#include "io/classes.h"
#include "io/table.h"

/* --train, --test, and how to read them. */
extern const flag_group training_data_flags;

typedef struct {
    const char *path;
    arena memory;
    ARRAY(table_row) rows;
    int *labels;
    column_names columns;     /* none for texts */
    const char *label_column; /* nullptr for texts */
} training_file;

/* A zeroed one is empty. */
typedef struct {
    training_file training, test;
    class_set classes;
    arena memory;
} training_data;

/* Sets the job's examples, classes and columns, which live as long as the data, and sees that it
 * has an output folder. Call training_data_free whether or not it succeeds. */
bool training_data_read(training_data *d, const options *o, buckler_training *job, error *err);
void training_data_free(training_data *d);
