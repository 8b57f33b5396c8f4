/* The loop of every command that gives one result for each text. */
#pragma once

#include "cli/flags.h"
#include "cli/input.h"
#include "cli/output.h"

typedef struct {
    const options *options;
    input input;
    output output;
    models models;
    arena scratch; /* emptied before each batch */
    void *state;   /* the command's own */
    size_t done;   /* rows answered, with any that `open` found to be so already */
} job;

typedef struct {
    const buckler_text *texts;
    const row_info *rows;
    size_t count;
    buckler_partners partners;
} batch;

typedef struct {
    const char *activity; /* for the progress line */
    size_t largest_batch;
    bool (*open)(job *j, error *err);

    /* Writes a row for each text or, on failure, for none. */
    bool (*answer)(job *j, batch b, error *err);

    void (*sum_up)(const job *j); /* after the last row; may be NULL */

    const flag *classifier; /* names a model that may read a table's rows; NULL if texts only */
    bool opens_output;      /* in `open`, so as to resume it */

    size_t (*rows_wanted)(const job *j); /* at most, in the next batch; 0 ends it. May be NULL */
} answerer;

/* The rows before a bad one are answered, and the error names it. */
bool answer_texts(const options *o, const answerer *how, void *state, error *err);

/* Drops a text's place in its batch of one from a message, for a better place to take over. */
void forget_place(error *err);

/* Called before a text and after it, this shows the text's partner on the side where it belongs. */
void put_partner(page *p, buckler_partners partners, size_t index, bool before_text);
