/* The streaming reader of texts and their labels, for every command: see docs/input.md. */
#pragma once

#include "base/error.h"
#include "io/row.h"

typedef enum { HEADER_GUESSED, HEADER_PRESENT, HEADER_ABSENT } header_choice;

/* What a file may not say of itself. */
typedef struct {
    const char *encoding; /* --encoding, or nullptr for UTF-8. A byte-order mark overrules it */
    size_t skipped_lines; /* --skip-lines */
} file_form;

/* The flags as typed. Whatever is zero is worked out from the file. */
typedef struct {
    const char *format;       /* --format: "text", "csv", "tsv" or "jsonl" */
    header_choice header;     /* --header, --no-header */
    const char *text_columns; /* --text-column: names, or numbers from 1, between commas */
    const char *label_column; /* --label-column: a name, a number from 1, or "none" */
    const char *pair_column;  /* --pair-column: a name, or a number from 1 */

    /* A table of features gives rows as io/row.h describes: see docs/tables.md. */
    const char *feature_columns, *ignored_columns; /* --feature-columns, --ignore-columns */
    bool may_hold_features;                        /* recognise one without those flags */
    column_names model_columns;                    /* read just these, whatever the rest says */
    const char *model_label;                       /* with them, the default of label_column */

    file_form form;
} table_options;

/* Its bytes last until the next call on the table. */
typedef struct {
    str text;      /* has passed text_check */
    str label;     /* trimmed; empty if the cell is, or if there is no label column */
    size_t number; /* from 1, as a spreadsheet counts: the header and blank rows too */
    str pair; /* the second text, checked likewise; its data is nullptr without a pair column */
} table_row;

typedef struct table table;

/* A nullptr or "-" path is standard input. `options` may be nullptr; its strings must outlive the
 * table, which the caller owns. */
bool table_open(const char *path, const table_options *options, table **out, error *err);
void table_close(table *t); /* accepts nullptr */

/* Sets *row to the next row, or to nullptr at the end. Errors name the file and the row. */
bool table_next(table *t, const table_row **row, error *err);

/* False if table_next would have to wait for a pipe or a terminal. A caller that gathers rows into
 * batches should then answer those that it has. */
bool table_ready(table *t);

/* The path, or "standard input", for the caller's own messages: "NAME: row NUMBER: cause". */
const char *table_name(const table *t);

/* Sentences on the guesses that leave part of the file out; nullptr past the last. */
const char *table_remark(const table *t, size_t index);

/* None for a file of texts. Known once a row has been read, they live as long as the table. */
column_names table_feature_columns(const table *t);

/* Likewise their label column, by name or else by number; nullptr without one. */
const char *table_label_column(const table *t);

/* Whether there is a label column. For JSON Lines, known once a row has been read. */
bool table_has_labels(const table *t);
