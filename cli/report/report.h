/* One account of a run, written twice: as plain text, and as one self-contained HTML page. Every
 * string is data, whoever wrote it: none is ever read as markup or as a terminal's escape. Like a
 * page, a report remembers a failure, so the code that fills it has no checks. */
#pragma once

#include "base/arena.h"
#include "cli/options.h"
#include "cli/page.h"

extern const flag flag_report; /* --report FILE */
extern const flag flag_plots;  /* --plots FOLDER: each chart as NAME.svg */
extern const flag_group report_flags;

typedef struct {
    const char *text, *aside; /* the aside, an interval, may be "" */
} table_cell;

typedef struct {
    const char *name, *svg;
} plot_file;

typedef struct {
    page text;    /* headings, paragraphs and tables; no charts and no examples */
    arena memory; /* for the caller too: see report_format */

    /* Private. */
    const options *options;
    page html;
    const char *heading;     /* not yet in the text */
    ARRAY(table_cell) cells; /* of the open table, its heads first */
    size_t columns;
    ARRAY(plot_file) plots;
} report;

/* Whether either flag is given. */
bool report_is_wanted(const options *o);

/* Whatever would stop report_save from writing, found before a long run. */
bool report_check_destination(const options *o, error *err);

void report_begin(report *r, const options *o, const char *title);

/* Writes the files that --report and --plots name, if any. */
bool report_save(report *r, error *err);
void report_free(report *r); /* accepts a zeroed report */

/* A string that lasts as long as the report; "" once it has failed. */
PRINTF_LIKE(2) const char *report_format(report *r, const char *format, ...);

PRINTF_LIKE(2) void report_heading(report *r, const char *format, ...);
PRINTF_LIKE(2) void report_paragraph(report *r, const char *format, ...);

/* Cells follow in reading order. `heads` has '|' between the columns' names. A table without a row
 * is left out. */
void report_table_begin(report *r, const char *heads);
PRINTF_LIKE(2) void report_cell(report *r, const char *format, ...);
void report_table_end(report *r);

/* Cells with so many decimals: "0.830" and "0.830 (0.790 to 0.870)". NAN is a dash, and an interval
 * with a NAN is left out. */
void report_figure(report *r, int decimals, double value);
void report_estimate(report *r, int decimals, double value, double low, double high);

/* A text before and after an attack, with the words that differ marked. */
void report_example(report *r, const char *caption, str original, str perturbed);

/* What put_run wrote: folded away on the page, and not in the text. */
void report_origin(report *r, const page *run);

/* ---- Charts. Their data is used at once. One with nothing to draw is left out. ---- */

typedef struct {
    double x, y;      /* of a bar, x is its category's index. A NAN y is not drawn */
    double low, high; /* an interval around y, drawn if low < high */
} chart_point;

typedef struct {
    const char *name;
    const chart_point *points;
    size_t count;
} chart_series;

typedef struct {
    const char *name; /* of its file: letters, digits, - and _ */
    const char *title, *x_label, *y_label;
    double y_least, y_most; /* equal, to fit the data; widened for a value beyond them */
} chart_frame;

void report_lines(report *r, chart_frame frame, const chart_series *series, size_t count);

/* The bars lie on their side, so that any number of categories fits a narrow screen. */
void report_bars(report *r, chart_frame frame, const chart_series *series, size_t count,
                 const char *const *categories, size_t category_count);

typedef struct {
    const char *name;
    const double *values;
    size_t count;
} chart_sample;

/* Overlaid, on shared bins, each as shares of itself. */
void report_histograms(report *r, chart_frame frame, const chart_sample *samples, size_t count);
