/* Lines of a text stream, with a way to look ahead and come back. */
#pragma once

#include "base/utf8.h"
#include "io/text_stream.h"

/* The longest text, and room for the rest of its row. */
enum { ROW_MAX_BYTES = TEXT_MAX_BYTES + (64 << 10) };

enum { ROW_MAX_CELLS = 16384 };

/* How far a look at the start of a file goes, give or take a row. */
enum { LOOKAHEAD_BYTES = 1 << 20 };

typedef struct {
    size_t offset;
    size_t rows; /* read so far; counted by the caller, as a row may span lines */
} line_position;

typedef struct {
    buffer name; /* the path, or "standard input" */
    text_stream stream;
    buffer text;
    line_position at;     /* assign an earlier one to go back, but not past lines_forget */
    bool cr_ends_lines;   /* as well as LF and CRLF */
    bool never_wait;      /* fail with ERROR_CANCELLED instead */
    error stream_failure; /* reported once the lines before it have been read */
} line_reader;

/* Its bytes last until the next call on the reader. */
typedef struct {
    str text;  /* without the line end */
    str whole; /* with it; empty at the end of the stream */
} text_line;

/* A nullptr or "-" path is standard input. Reads nothing yet. Close it even if this fails. */
bool lines_open(line_reader *r, const char *path, error *err);
void lines_close(line_reader *r);

/* Looks at the start of a file: refuses one that is not text, and notices old Mac line ends. */
bool lines_inspect(line_reader *r, error *err);

bool lines_next(line_reader *r, text_line *line, error *err);

/* What has been fetched, from the current position on. */
str lines_unread(const line_reader *r);

/* Lets go of what has been read. */
void lines_forget(line_reader *r);

/* Puts the file and the row before the message, and is false. */
#define FAIL_AT_ROW(err, reader, row) FAIL_AT(err, "%s: row %zu", (reader)->name.items, row)

#define FAIL_LONG_ROW(err, advice)                                                               \
    FAIL(err, ERROR_INPUT, "the row is longer than the limit of %d MiB%s", TEXT_MAX_BYTES >> 20, \
         advice)

#define FAIL_WIDE_ROW(err) \
    FAIL(err, ERROR_INPUT, "the row has more than the limit of %d fields", ROW_MAX_CELLS)
