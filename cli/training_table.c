#include "cli/training_table.h"

#include "cli/row_check.h"
#include "cli/terminal.h"
#include "io/cell.h"
#include "io/features.h"
#include "io/giveaways.h"

static str *copy_rows(training_file *f, error *err)
{
    str *rows = arena_alloc(&f->memory, f->rows.count, sizeof *rows, err);
    for (size_t i = 0; rows && i < f->rows.count; i++)
        rows[i] = f->rows.items[i].text;
    return rows;
}

/* Sets a reason for each column that has to go. */
static bool judge_columns(training_file *f, const char *wanted, const char **reasons, error *err)
{
    str *rest = copy_rows(f, err), *cells = copy_rows(f, err);
    bool ok = rest && cells;
    for (size_t column = 0; ok && column < f->columns.count; column++) {
        const str name = str_of(f->columns.names[column]);
        for (size_t i = 0; i < f->rows.count; i++)
            cells[i] = row_next_cell(&rest[i]);
        ok = cell_listed(name, wanted) ||
             find_giveaway(name, cells, f->labels, f->rows.count, &reasons[column], err);
    }
    return ok;
}

/* The row is the file's own copy, and shrinks in place. */
static void drop_cells(str *row, const char *const *reasons, size_t columns)
{
    char *out = (char *)row->data;
    str rest = *row;
    row->size = 0;
    for (size_t column = 0, kept = 0; column < columns; column++) {
        const str cell = row_next_cell(&rest);
        if (reasons[column])
            continue;
        if (kept++ > 0)
            out[row->size++] = CELL_SEPARATOR;
        memmove(out + row->size, cell.data, cell.size);
        row->size += cell.size;
    }
}

bool drop_giveaways(training_file *f, const char *wanted, error *err)
{
    if (wanted && !cell_listed(str_of(ALL_COLUMNS), wanted))
        return true;
    const size_t columns = f->columns.count;
    const char **reasons = arena_zalloc(&f->memory, columns, sizeof *reasons, err);
    const char **kept = arena_alloc(&f->memory, columns, sizeof *kept, err);
    if (!reasons || !kept || !judge_columns(f, wanted, reasons, err))
        return false;
    size_t count = 0;
    for (size_t i = 0; i < columns; i++)
        if (reasons[i])
            note("%s: left out the column %s, which %s; --feature-columns can name it", f->path,
                 cell_quote(str_of(f->columns.names[i])).text, reasons[i]);
        else
            kept[count++] = f->columns.names[i];
    for (size_t i = 0; i < f->rows.count; i++)
        drop_cells(&f->rows.items[i].text, reasons, columns);
    f->columns = (column_names){kept, count};
    return count > 0 || FAIL(err, ERROR_INPUT, "%s: no column is left as a feature", f->path);
}

bool fit_encoding(training_file *f, table_encoding *encoding, error *err)
{
    const str *rows = copy_rows(f, err);
    if (!rows)
        return false;
    if (!table_encoding_fit(encoding, f->columns, rows, f->rows.count, &f->memory, err)) {
        const error cause = *err;
        return cause.kind == ERROR_INPUT &&
               FAIL(err, cause.kind,
                    "%s: %s; leave it out with --ignore-columns, or give --text-column if it is "
                    "the text to classify",
                    f->path, cause.message);
    }
    note("%s: a table of %zu numeric and %zu categorical column%s, which make %zu input%s", f->path,
         encoding->numeric, encoding->categorical, plural(encoding->categorical), encoding->width,
         plural(encoding->width));
    return true;
}

bool check_cells(const training_file *f, const table_encoding *encoding, error *err)
{
    row_check check = {.encoding = *encoding};
    for (size_t i = 0; i < f->rows.count; i++)
        if (!check_row(&check, f->path, &f->rows.items[i], err))
            return false;
    return true;
}
