/* The loop of every command that gives one result for each text. */
#pragma once

#include "cli/flags.h"
#include "cli/input.h"
#include "cli/output.h"

typedef struct {
    const options *options;
    input input; /* these two are the leader's alone */
    output output;
    models models;
    arena scratch; /* emptied before each batch; not for `work` */
    void *state;   /* the command's own */
    size_t done;   /* rows answered, with any that `resume` found to be so already */
} job;

typedef struct {
    const char *activity; /* for the progress line */
    size_t largest_batch;
    bool (*open)(job *j, error *err); /* on every rank */

    /* Writes a row for each text or, on failure, for none. */
    bool (*answer)(job *j, batch b, error *err);

    void (*sum_up)(const job *j); /* after the last row; may be nullptr */

    const flag *classifier; /* names a model that may read a table's rows; nullptr if texts only */

    /* A command that shares its rows among ranks has these in place of `answer`. */

    /* On any rank and thread: appends a parcel for each text or, on a refusal, for none. */
    bool (*work)(const job *j, batch b, arena *scratch, buffer *results, error *err);
    /* Takes them off the front again, and writes the rows. */
    bool (*write)(job *j, batch b, str *results, error *err);
    /* After `open`: opens the output, and brings the input to the first row to answer. */
    bool (*resume)(job *j, error *err);
    size_t (*rows_wanted)(const job *j); /* at most, in the next batch; 0 ends it. May be nullptr */
} answerer;

/* The rows before a bad one are answered, and the error names it. */
bool answer_texts(const options *o, const answerer *how, void *state, error *err);

/* Drops a text's place in its batch of one from a message, for a better place to take over. */
void forget_place(error *err);

/* Called before a text and after it, this shows the text's partner on the side where it belongs. */
void put_partner(page *p, buckler_partners partners, size_t index, bool before_text);
