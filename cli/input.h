/* The texts of a command line: its operands, standard input or --input, in batches. */
#pragma once

#include "cli/batch.h"
#include "cli/options.h"
#include "cli/row_check.h"
#include "io/labels.h"
#include "io/table.h"

typedef struct {
    ARRAY(buckler_text) texts; /* the current batch */
    ARRAY(row_info) rows;      /* one for each text */
    ARRAY(buckler_text) fixed; /* of sentence pairs, the other side of each text */
    bool ended;
    size_t skipped;          /* rows before the first that this run answers */
    size_t taken;            /* rows read, with those */
    const label_map *labels; /* set it to have the rows' labels read */

    /* Private. */
    const options *options;
    table *table; /* nullptr when the texts are operands */
    row_check check;
    arena memory, encoding_memory;
    size_t limit; /* of `taken` */
} input;

file_form form_of_files(const options *o);
void note_guesses(const table *t);

/* Completes `layout` from the flags. */
bool open_table(const options *o, const char *path, table_options layout, table **out, error *err);

/* Call input_close whether or not it succeeds. The first is for texts, and refuses a --victim that
 * reads tables. The second gives whichever that classifier reads: texts, or rows of its columns. */
bool input_open(input *in, const options *o, error *err);
bool input_open_for(input *in, const options *o, const char *model, error *err);
void input_close(input *in); /* accepts a zeroed input */

/* Replaces the batch with up to `most` texts: fewer if they are long, or if the next is not typed
 * yet. On failure the batch holds the good rows before the bad one. */
bool input_read_batch(input *in, size_t most, error *err);

/* Makes one batch of all the texts. */
bool input_read_all(input *in, error *err);

/* Those of the batch's texts from `first` on. */
buckler_partners input_partners(const input *in, size_t first);

/* The current one. */
batch input_batch(const input *in);

/* False if the next batch would have to wait for a pipe or a terminal. */
bool input_is_ready(const input *in);

/* Passes over the first rows, which --limit then does not count, and narrows those that are left
 * to the part of --shard. */
bool input_start(input *in, size_t offset, error *err);

/* Passes over rows that count, as they have their results already. */
bool input_pass_over(input *in, size_t rows, error *err);

/* Whether there is a label column. Known once a row has been read. */
bool input_has_labels(const input *in);

/* The file's name, or words that stand for it. */
const char *input_name(const input *in);

/* Puts the name and that row's number before the message. */
void input_locate(const input *in, size_t number, error *err);

/* Whether it is a regular file, and so gives the same rows again. */
bool input_is_file(const input *in);

/* Whether someone is typing the texts. */
bool input_is_typed(const input *in);

/* How many texts there are in all, or 0 if that cannot be learnt quickly. */
size_t input_count(const input *in);
