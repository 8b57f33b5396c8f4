#include "io/layout.h"

#include <math.h>

#include "base/numbers.h"
#include "io/cell.h"

enum { SAMPLE_ROWS = 64, MOST_TITLE_ROWS = 10, SAMPLE_REACH_ROWS = 100000 };

/* The rarest in prose first: on a tie, its regularity is the least likely to be chance. */
static const char separators[] = {'\t', '|', ';', ',', NO_SEPARATOR};

typedef struct {
    const str *cells;
    size_t count;
    size_t filled; /* cells that are not blank */
    line_position start;
} sample_row;

/* The first rows that are not blank, as one dialect reads them. */
typedef struct {
    dialect dialect;
    sample_row rows[SAMPLE_ROWS];
    size_t count;
    error failure;          /* of the row after them, if that is why they end */
    size_t top;             /* the row below the titles: the header or the first of the data */
    size_t names;           /* cells of that row that are known column names */
    size_t width, agreeing; /* the table's, and the rows from `top` on that have it */
} sample;

column_kind column_kind_of(str cell)
{
    cell = cell_trim(cell);
    if (cell.size == 0)
        return COLUMN_EMPTY;
    if (!isnan(cell_number(cell)) || cell_truth(cell) >= 0)
        return COLUMN_NUMBERS;
    return memchr(cell.data, ' ', cell.size) ? COLUMN_PROSE : COLUMN_WORDS;
}

static size_t row_number(const sample_row *row)
{
    return row->start.rows + 1;
}

static bool keep_row(sample *s, const delimited_row *row, line_position start, arena *memory)
{
    str *cells = arena_alloc(memory, row->cells.count, sizeof *cells, &s->failure);
    if (!cells)
        return false;
    size_t filled = 0;
    for (size_t i = 0; i < row->cells.count; i++)
        filled += !cell_is_blank(cells[i] = row->cells.items[i]);
    s->rows[s->count++] = (sample_row){cells, row->cells.count, filled, start};
    return true;
}

static bool read_row(line_reader *lines, sample *s, arena *memory, delimited_row *row)
{
    error *err = &s->failure;
    const size_t number = lines->at.rows + 1;
    const bool in_reach = number <= SAMPLE_REACH_ROWS && lines->at.offset <= ROW_MAX_BYTES;
    const bool ok = in_reach
                        ? delimited_read(lines, &s->dialect, memory, row, err)
                        : FAIL(err, ERROR_INPUT, "no data within the limit of %d rows or %d MiB",
                               SAMPLE_REACH_ROWS, TEXT_MAX_BYTES >> 20);
    return ok || FAIL_AT_ROW(err, lines, number);
}

static void read_sample(line_reader *lines, sample *s, arena *memory)
{
    const line_position beginning = lines->at;
    delimited_row row = {};
    while (s->count < SAMPLE_ROWS && (s->count < 2 || lines->at.offset < LOOKAHEAD_BYTES)) {
        const line_position start = lines->at;
        const arena_mark mark = arena_here(memory);
        if (!read_row(lines, s, memory, &row))
            break;
        if (delimited_is_blank(&row))
            arena_rewind(memory, mark);
        else if (row.cells.count == 0 || !keep_row(s, &row, start, memory))
            break;
    }
    array_free(&row.cells);
    lines->at = beginning;
}

static bool has_number(const sample_row *row)
{
    for (size_t i = 0; i < row->count; i++)
        if (column_kind_of(row->cells[i]) == COLUMN_NUMBERS)
            return true;
    return false;
}

/* Whether one of the row's values comes again further down its column, as a label does. */
static bool has_recurring_value(const sample *s, const sample_row *row)
{
    for (const sample_row *later = row + 1; later < s->rows + s->count; later++)
        for (size_t i = 0; i < min_size(row->count, later->count); i++)
            if (!cell_is_blank(row->cells[i]) && str_equal(row->cells[i], later->cells[i]))
                return true;
    return false;
}

static bool looks_like_data(const sample *s, const sample_row *row)
{
    return has_number(row) || (row->count > 1 && has_recurring_value(s, row));
}

/* A text can happen to be a column's name, so one name alone is weighed against the rest. */
static size_t count_names(const sample *s, const sample_row *row, const layout_hints *hints)
{
    size_t names = 0;
    for (size_t i = 0; i < row->count; i++)
        names += cell_listed(row->cells[i], hints->names);
    return names == 1 && hints->header == HEADER_GUESSED && looks_like_data(s, row) ? 0 : names;
}

static bool follows_blank_row(const sample *s, size_t index)
{
    return index > 0 && row_number(&s->rows[index]) > row_number(&s->rows[index - 1]) + 1;
}

/* The first row with several values, or else the last. */
static size_t first_wide_row(const sample *s)
{
    size_t index = 0;
    while (index + 1 < s->count && s->rows[index].filled < 2)
        index++;
    return index;
}

/* Whether every row above one of the table's width has a value that recurs, as a label does. */
static bool has_data_above(const sample *s, size_t index)
{
    size_t found = 0;
    for (const sample_row *row = s->rows; row < s->rows + index; row++) {
        if (row->filled > 1 && (row->count != s->rows[index].count || !has_recurring_value(s, row)))
            return false;
        found += row->filled > 1;
    }
    return found > 0;
}

/* Whether what stands above a row is set apart from it, or has one value to a row. */
static bool only_titles_above(const sample *s, size_t index)
{
    return index <= first_wide_row(s) ||
           (follows_blank_row(s, index) && !has_data_above(s, index)) ||
           (s->rows[index - 1].filled < 2 && only_titles_above(s, index - 1));
}

/* pandas heads unnamed columns 0, 1 and so on, after a blank for its index. */
static bool starts_with_numbering(const sample *s)
{
    const sample_row *first = s->rows, *second = s->rows + 1;
    if (s->count < 2 || first->filled < 2 || second->count != first->count)
        return false;
    const size_t start = cell_is_blank(first->cells[0]);
    bool has_prose = false;
    for (size_t i = start; i < first->count; i++) {
        if (cell_number(first->cells[i]) != (double)(i - start))
            return false;
        has_prose |= column_kind_of(second->cells[i]) == COLUMN_PROSE;
    }
    return has_prose;
}

/* In a single column, any name but the plainest could be one of the texts. */
static bool may_be_header(const sample *s, size_t index)
{
    const sample_row *row = &s->rows[index];
    return s->dialect.separator != NO_SEPARATOR
               ? row->count > 1
               : index == 0 || cell_equal(row->cells[0], str_of("text"));
}

static void find_top(sample *s, const layout_hints *hints)
{
    const size_t reach =
        hints->header == HEADER_ABSENT ? 0 : min_size(s->count, MOST_TITLE_ROWS + 1);
    for (size_t i = 0; i < reach; i++) {
        const size_t names = may_be_header(s, i) ? count_names(s, &s->rows[i], hints) : 0;
        if (names > s->names && (hints->header == HEADER_GUESSED || only_titles_above(s, i)))
            s->top = i, s->names = names;
    }
    if (s->names > 0)
        return;
    const size_t wide = first_wide_row(s);
    if (wide <= MOST_TITLE_ROWS && s->rows[wide].filled > 1 && follows_blank_row(s, wide))
        s->top = wide;
    else if (hints->header == HEADER_GUESSED && starts_with_numbering(s))
        s->top = 1;
}

static void find_width(sample *s)
{
    const size_t last_candidate = s->names > 0 ? s->top + 1 : s->count;
    for (size_t i = s->top; i < last_candidate; i++) {
        size_t agreeing = 0;
        for (size_t j = s->top; j < s->count; j++)
            agreeing += s->rows[j].count == s->rows[i].count;
        if (agreeing > s->agreeing)
            s->width = s->rows[i].count, s->agreeing = agreeing;
    }
}

/* Regular rows count most, then known names, then the number of rows. 0 rules the sample out. */
static size_t plausibility(const sample *s, file_format format)
{
    const bool wide = s->width > 1, named = s->names > 0, tabs = s->dialect.separator == '\t';
    const bool regular = (wide || named) && 2 * s->agreeing > s->count - s->top;
    const bool admitted = format == FORMAT_CSV   ? regular || named
                          : format == FORMAT_TSV ? (tabs ? regular || named : regular && named)
                                                 : regular && wide && (named || tabs);
    if (!admitted || (format == FORMAT_UNKNOWN && !tabs && s->agreeing < 2))
        return 0;
    return (size_t)regular << 30 | s->names << 9 | (size_t)(named && wide) << 8 | s->agreeing;
}

static bool take_sample(line_reader *lines, char separator, const layout_hints *hints,
                        arena *memory, sample *s, error *err)
{
    const bool tab_like = separator == '\t' || separator == NO_SEPARATOR;
    const bool maybe_unquoted = tab_like && hints->format != FORMAT_CSV;
    /* Read as padded, which accepts more; describe() finds out whether it is. */
    *s = (sample){
        .dialect = {separator, !tab_like, maybe_unquoted ? QUOTING_UNSETTLED : QUOTING_CSV}};
    read_sample(lines, s, memory);
    if (s->failure.kind == ERROR_MEMORY)
        return FAIL_MEMORY(err);
    find_top(s, hints);
    find_width(s);
    return true;
}

/* If no separator is plausible, the format's own is taken, and the rows' errors will say more. */
static bool choose_sample(line_reader *lines, const layout_hints *hints, arena *memory, sample *s,
                          error *err)
{
    char chosen = hints->format == FORMAT_CSV ? ',' : '\t';
    size_t best = 0;
    for (size_t i = 0; i < COUNT_OF(separators); i++) {
        const arena_mark mark = arena_here(memory);
        if (!take_sample(lines, separators[i], hints, memory, s, err))
            return false;
        /* Excel saves its "Unicode Text" as .txt, even with one column. */
        const bool unicode_text =
            hints->format == FORMAT_UNKNOWN && lines->stream.encoding == ENCODING_UTF16;
        const size_t score = plausibility(s, unicode_text ? FORMAT_TSV : hints->format);
        if (score > best)
            chosen = separators[i], best = score;
        arena_rewind(memory, mark);
    }
    *s = (sample){};
    return (best == 0 && hints->format == FORMAT_UNKNOWN) ||
           take_sample(lines, chosen, hints, memory, s, err);
}

static bool decide_header(const sample *s, header_choice choice, bool *has_header, error *err)
{
    const sample_row *top = &s->rows[s->top];
    *has_header = choice == HEADER_PRESENT || s->names > 0;
    if (choice != HEADER_GUESSED)
        return true;
    const char *doubt = nullptr;
    if (s->names > 0 && !only_titles_above(s, s->top))
        doubt = "looks like a header, but the rows above it look like data; give --skip-lines if "
                "they are not, or --header if the first row is the header, or --no-header";
    else if (s->names == 0 && top->count > 1 && top->count == s->width && !looks_like_data(s, top))
        doubt = "may be a header or data; give --header or --no-header, or --format text if each "
                "line is one text";
    return !doubt ||
           FAIL(err, ERROR_INPUT, "%s %s", cells_quote(top->cells, top->count).text, doubt);
}

/* Whether the row's first line has separators, and a space after each. */
static bool is_padded(const line_reader *lines, const sample *s)
{
    const str text =
        str_slice(buffer_str(&lines->text), s->rows[s->top].start.offset, lines->text.count);
    size_t found = 0;
    for (size_t i = 0; i + 1 < text.size && text.data[i] != '\n' && text.data[i] != '\r'; i++) {
        if (text.data[i] != s->dialect.separator)
            continue;
        if (text.data[i + 1] != ' ')
            return false;
        found++;
    }
    return found > 0;
}

static bool describe(const line_reader *lines, const sample *s, bool has_header, arena *memory,
                     layout *out, error *err)
{
    const sample_row *top = &s->rows[s->top];
    const size_t width = has_header ? top->count : s->width;
    column_kind *kinds = arena_zalloc(memory, width, sizeof *kinds, err);
    if (!kinds)
        return false;
    for (const sample_row *row = top + has_header; row < s->rows + s->count; row++)
        for (size_t i = 0; row->count >= width && i < width; i++)
            kinds[i] = (column_kind)max_size(kinds[i], column_kind_of(row->cells[i]));

    *out = (layout){
        .dialect = s->dialect,
        .rows_above = top->start.rows + has_header,
        .titles = s->top,
        .first_title = s->rows[0].cells[0],
        .width = width,
        .least_width = width,
        .names = has_header ? top->cells : nullptr,
        .kinds = kinds,
    };
    out->dialect.padded = s->dialect.padded && width > 1 && is_padded(lines, s);
    while (has_header && out->least_width > 1 && cell_is_blank(top->cells[out->least_width - 1]))
        out->least_width--;
    return true;
}

bool layout_survey(line_reader *lines, const layout_hints *hints, arena *memory, layout *out,
                   error *err)
{
    sample s;
    if (!choose_sample(lines, hints, memory, &s, err))
        return false;
    *out = (layout){.dialect = s.dialect};
    /* A later fault waits for its turn, but without a row of data nothing can be worked out. */
    if (s.failure.kind != ERROR_NONE && s.count <= s.top + (s.names > 0)) {
        *err = s.failure;
        return false;
    }
    if (s.count == 0)
        return true;
    bool has_header;
    if (!decide_header(&s, hints->header, &has_header, err))
        return FAIL_AT_ROW(err, lines, row_number(&s.rows[s.top]));
    return describe(lines, &s, has_header, memory, out, err);
}
