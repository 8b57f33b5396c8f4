#include "io/delimited.h"

#include <csv.h>

#include "io/cell.h"

/* One row on its way through libcsv, whose callbacks cannot fail. */
typedef struct {
    arena *memory;
    delimited_row *row;
    error *err;
    bool failed, complete;
    bool needed_quotes;       /* a cell holds a quote or a line end */
    size_t last_line_columns; /* of a row that spans lines, were quotes ignored; else 0 */
} row_builder;

static bool add_cell(delimited_row *row, arena *memory, str cell, error *err)
{
    if (row->cells.count == ROW_MAX_CELLS)
        return FAIL_WIDE_ROW(err);
    return (cell.data = arena_copy(memory, cell, err)) && array_push(&row->cells, cell, err);
}

static size_t count_byte(str text, char byte)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += text.data[i] == byte;
    return count;
}

static bool split_unquoted(str line, const dialect *d, arena *memory, delimited_row *row,
                           error *err)
{
    row->cells.count = 0;
    row->quoted = false;
    for (;;) {
        const char *separator = memchr(line.data, d->separator, line.size);
        const str cell = {line.data, separator ? (size_t)(separator - line.data) : line.size};
        if (!add_cell(row, memory, d->padded ? cell_trim(cell) : cell, err))
            return false;
        if (!separator)
            return true;
        line = str_slice(line, cell.size + 1, line.size);
    }
}

static void on_cell(void *bytes, size_t size, void *context)
{
    row_builder *b = context;
    const str cell = {bytes, size};
    b->needed_quotes |= size > 0 && memchr(bytes, '"', size);
    b->failed = b->failed || !add_cell(b->row, b->memory, cell, b->err);
}

static void on_row(int, void *context)
{
    ((row_builder *)context)->complete = true;
}

static int is_never_space(unsigned char)
{
    return 0;
}

/* Broken quoting fails with ERROR_FORMAT and sets *malformed. */
static bool parse_lines(struct csv_parser *parser, line_reader *lines, text_line line,
                        row_builder *b, bool *malformed)
{
    for (size_t size = line.whole.size; line.whole.size > 0; size += line.whole.size) {
        if ((*malformed = size > ROW_MAX_BYTES))
            return FAIL_LONG_ROW(b->err, ", or a quote is never closed");
        csv_set_blk_size(parser, size); /* libcsv grows by this much, so it doubles */
        if (csv_parse(parser, line.whole.data, line.whole.size, on_cell, on_row, b) <
            line.whole.size) {
            if (!(*malformed = csv_error(parser) == CSV_EPARSE))
                return FAIL_MEMORY(b->err);
            return FAIL(b->err, ERROR_FORMAT,
                        "a quote is out of place or never closed; a field that holds one must be "
                        "in quotes, with its own doubled");
        }
        if (b->complete || b->failed)
            return !b->failed;
        if (!lines_next(lines, &line, b->err))
            return false;
        if (line.whole.size > 0)
            b->last_line_columns = count_byte(line.text, (char)csv_get_delim(parser)) + 1;
    }
    if ((*malformed = csv_fini(parser, on_cell, on_row, b) != 0))
        return FAIL(b->err, ERROR_FORMAT, "a quote is never closed");
    return !b->failed;
}

static bool split_quoted(line_reader *lines, text_line first, const dialect *d, row_builder *b,
                         bool *malformed)
{
    struct csv_parser parser;
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
    csv_set_delim(&parser, (unsigned char)d->separator);
    if (!d->padded)
        csv_set_space_func(&parser, is_never_space);
    b->row->quoted = true;
    const bool ok = parse_lines(&parser, lines, first, b, malformed);
    csv_free(&parser);
    return ok;
}

static bool some_cell_opens_with_quote(str line, const dialect *d)
{
    bool at_start = true;
    for (size_t i = 0; i < line.size; i++) {
        const char c = line.data[i];
        if (at_start && c == '"')
            return true;
        at_start = c == d->separator || (at_start && c == ' ' && d->padded);
    }
    return false;
}

/* Tries the row as quoted. If the file turns out not to be, goes back and splits the line. */
static bool settle_quoting(line_reader *lines, text_line line, dialect *d, row_builder *b)
{
    const line_position start = {lines->at.offset - line.whole.size, lines->at.rows};
    const size_t columns = count_byte(line.text, d->separator) + 1;
    const bool quoted_header = start.rows == 1 && line.text.data[0] == '"' &&
                               memmem(line.text.data, line.text.size, "\"\t\"", 3);
    bool malformed = false;
    if (!split_quoted(lines, line, d, b, &malformed) && !malformed)
        return false;

    const bool swallowed_rows =
        columns > 1 && columns == b->row->cells.count && columns == b->last_line_columns;
    if (!malformed && !swallowed_rows) {
        if (quoted_header || b->needed_quotes || b->last_line_columns > 0)
            d->quoting = QUOTING_CSV;
        return true;
    }
    d->quoting = QUOTING_NONE;
    lines->at = start;
    return lines_next(lines, &line, b->err) &&
           split_unquoted(line.text, d, b->memory, b->row, b->err);
}

bool delimited_read(line_reader *lines, dialect *d, arena *memory, delimited_row *row, error *err)
{
    row->cells.count = 0;
    lines->at.rows++;
    text_line line;
    if (!lines_next(lines, &line, err))
        return false;
    if (line.whole.size == 0)
        return true;

    row_builder b = {memory, row, .err = err};
    const bool has_quote = memchr(line.text.data, '"', line.text.size) != nullptr;
    if (has_quote && d->quoting == QUOTING_UNSETTLED)
        return settle_quoting(lines, line, d, &b);
    bool malformed;
    if (has_quote && d->quoting == QUOTING_CSV && some_cell_opens_with_quote(line.text, d))
        return split_quoted(lines, line, d, &b, &malformed);
    return split_unquoted(line.text, d, memory, row, err);
}

bool delimited_is_blank(const delimited_row *row)
{
    for (size_t i = 0; i < row->cells.count; i++)
        if (!cell_is_blank(row->cells.items[i]))
            return false;
    return row->cells.count > 1 || (row->cells.count == 1 && !row->quoted);
}
