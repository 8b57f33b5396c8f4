/* A file of training or test rows, whole in memory. A zeroed one is empty. */
#pragma once

#include "buckler.h"
#include "cli/options.h"
#include "io/classes.h"
#include "io/table.h"

typedef struct {
    const char *path;
    arena memory;
    ARRAY(table_row) rows;
} training_file;

/* Reads up to `limit` rows, laid out as the flags say. */
bool training_file_read(training_file *f, const options *o, const char *path, size_t limit,
                        error *err);
void training_file_free(training_file *f);

bool training_file_classes(const training_file *f, class_set *classes, error *err);

/* They live as long as the file. Without `classes`, labels are ignored; with them, rows that have
 * none are left out, with a note. */
bool training_file_examples(training_file *f, const class_set *classes, buckler_examples *out,
                            error *err);
