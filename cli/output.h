/* Where results go: standard output, or a file that gets its name only once it is whole. */
#pragma once

#include "cli/models.h"

typedef struct {
    page page; /* the rows that have not been written yet */
    bool json;

    /* Private. */
    const options *options;
    const char *path; /* nullptr for standard output */
    buffer partial_path;
    uint64_t stamp; /* until it is written, with the first rows */
    int fd;
    size_t rows;
} output;

/* check_destination of --output, if it is given and is not a stream. */
bool check_output(const options *o, error *err);

/* Appends the name that --output has until it is whole. */
bool partial_name(const options *o, buffer *name, error *err);

/* Follows --json, --output and --force. Call output_close whether or not it succeeds. */
bool output_open(output *out, const options *o, error *err);

/* The same, but it keeps the start of the partial file that an earlier run left. For rows that do
 * not show what they came from, a `stamp` other than 0 is kept beside that file, in
 * FILE.partial.id. A file with the same stamp needs no --force to be replaced. */
typedef struct {
    size_t rows, bytes;
} output_extent;

bool output_resume(output *out, const options *o, output_extent kept, uint64_t stamp, error *err);
bool partial_has_stamp(const options *o, uint64_t stamp);

/* Whether the results go to a file, which leaves standard output free. */
static inline bool output_is_file(const output *out)
{
    return out->partial_path.items;
}

/* Bracket each result. As JSON it is one object on one line, and a file's first gets "run". */
page *row_begin(output *out);
void row_end(output *out, const models *m);

bool output_flush(output *out, error *err);

/* Returns whether the run, which was `ok` so far, ended well. If not, the rows that it finished
 * stay in the partial file, and a note says so. Accepts a zeroed output. */
bool output_close(output *out, bool ok, error *err);
