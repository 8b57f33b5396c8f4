/* The rows of a plain text, CSV, TSV or JSON Lines file, all as cells. */
#pragma once

#include "io/layout.h"

/* Its bytes last until the next call on the reader. */
typedef struct {
    const str *names; /* the header or this object's keys; nullptr if there are none */
    const str *cells; /* a JSON null is empty; the data of an array or an object is nullptr */
    size_t count;     /* 0 at the end of the file */
    size_t number;
} record;

typedef struct {
    line_reader lines;
    file_format format;
    layout layout; /* of CSV and TSV */
    arena layout_memory, row_memory;
    delimited_row row;
} record_reader;

/* By its name, as in train.csv.gz. */
file_format format_of_path(const char *path);

/* Call on a zeroed reader, and close it even if this fails. The path is as for lines_open. */
bool records_open(record_reader *r, const char *path, file_form form, error *err);

/* It settles a FORMAT_UNKNOWN from the content, or else takes `fallback`. */
bool records_start(record_reader *r, layout_hints hints, file_format fallback, error *err);
void records_close(record_reader *r);

/* Skips titles, blank rows and the header, even if it comes again, except that each line of plain
 * text is a row. Errors name the file and the row. */
bool records_next(record_reader *r, record *out, error *err);

/* As text_check, with advice for a file. */
bool check_cell_text(str text, error *err);

/* Whether records_next would return without waiting. */
bool records_ready(record_reader *r);
