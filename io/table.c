#include "io/table.h"

#include <math.h>

#include "base/numbers.h"
#include "io/cell.h"
#include "io/columns.h"
#include "io/records.h"

struct table {
    record_reader records;
    table_options options;
    column_list text_columns; /* empty until they are chosen */
    size_t label_column;
    const str *keys; /* of the first JSON object, which the columns count in */
    arena memory;
    buffer text, label;
    table_row row;
};

static bool choose_columns(table *t, const column_set *set, error *err)
{
    const table_options *o = &t->options;
    if (!choose_label_column(set, o->label_column, &t->label_column, err) ||
        !choose_text_columns(set, o->text_columns, t->label_column, &t->text_columns, err))
        return false;
    if (!set->names && !o->label_column)
        t->label_column = remaining_column(set, &t->text_columns);
    return true;
}

static bool choose_format(const table *t, file_format *format, error *err)
{
    static const char *const names[] = {[FORMAT_TEXT] = "text",
                                        [FORMAT_CSV] = "csv",
                                        [FORMAT_TSV] = "tsv",
                                        [FORMAT_JSONL] = "jsonl"};
    if (!t->options.format) {
        const bool typed = t->records.lines.stream.is_standard_input;
        *format = typed ? FORMAT_TEXT : format_of_path(table_name(t));
        return true;
    }
    for (*format = FORMAT_TEXT; *format < COUNT_OF(names); ++*format)
        if (strcmp(t->options.format, names[*format]) == 0)
            return true;
    return FAIL(err, ERROR_USAGE, "--format is %s, expected text, csv, tsv or jsonl",
                cell_quote(str_of(t->options.format)).text);
}

/* A column that a flag names by a word is one more name to know, and implies a header. */
static bool add_asked_names(const char *flag, buffer *names, layout_hints *hints, error *err)
{
    for (str list = flag ? str_of(flag) : (str){0}; list.data;) {
        const str item = cell_list_next(&list);
        if (item.size == 0 || !isnan(cell_number(item)))
            continue;
        if (!buffer_format(names, err, ",%.*s", STR_ARGS(item)))
            return false;
        if (hints->header == HEADER_GUESSED)
            hints->header = HEADER_PRESENT;
    }
    return true;
}

static bool start_records(table *t, error *err)
{
    const table_options *o = &t->options;
    const char *label =
        o->label_column && strcmp(o->label_column, "none") != 0 ? o->label_column : NULL;
    const bool wants_columns = o->text_columns || label || o->header == HEADER_PRESENT;
    layout_hints hints = {.header = o->header};
    if (!choose_format(t, &hints.format, err))
        return false;
    if (hints.format == FORMAT_TEXT && wants_columns)
        return FAIL(err, ERROR_USAGE,
                    "%s: plain text has no header or columns; give --format csv, tsv or jsonl",
                    table_name(t));

    buffer names = {0};
    bool ok = buffer_append(&names, str_of(TEXT_COLUMN_NAMES "," LABEL_COLUMN_NAMES), err) &&
              add_asked_names(o->text_columns, &names, &hints, err) &&
              add_asked_names(label, &names, &hints, err);
    hints.names = names.items;
    ok = ok && records_start(&t->records, hints, wants_columns ? FORMAT_CSV : FORMAT_TEXT, err);
    array_free(&names);
    return ok;
}

static bool start(table *t, const char *path, error *err)
{
    if (!lines_open(&t->records.lines, path, err) || !start_records(t, err))
        return false;
    if (t->records.format == FORMAT_TEXT)
        return array_push(&t->text_columns, 0, err);
    const layout *l = &t->records.layout;
    return l->width == 0 || choose_columns(t, &(column_set){l->names, l->kinds, l->width}, err) ||
           FAIL_AT(err, "%s", table_name(t));
}

bool table_open(const char *path, const table_options *options, table **out, error *err)
{
    if (!(*out = malloc(sizeof **out)))
        return FAIL_MEMORY(err);
    **out = (table){.options = options ? *options : (table_options){0}, .label_column = NO_COLUMN};
    if (start(*out, path, err))
        return true;
    table_close(*out);
    *out = NULL;
    return false;
}

void table_close(table *t)
{
    if (!t)
        return;
    records_close(&t->records);
    array_free(&t->text_columns);
    arena_free(&t->memory);
    array_free(&t->text);
    array_free(&t->label);
    free(t);
}

static bool choose_keys(table *t, const record *first, error *err)
{
    str *keys = arena_alloc(&t->memory, first->count, sizeof *keys, err);
    column_kind *kinds = arena_alloc(&t->memory, first->count, sizeof *kinds, err);
    if (!keys || !kinds)
        return false;
    for (size_t i = 0; i < first->count; i++) {
        keys[i] = (str){arena_copy(&t->memory, first->names[i], err), first->names[i].size};
        if (!keys[i].data)
            return false;
        kinds[i] = column_kind_of(first->cells[i]);
    }
    t->keys = keys;
    return choose_columns(t, &(column_set){keys, kinds, first->count}, err);
}

/* A JSON object's members can come in any order, or be missing: then *cell is left alone. */
static bool find_member(const record *r, str key, str *cell, error *err)
{
    const size_t column = column_named(r->names, r->count, key);
    if (column != NO_COLUMN)
        *cell = r->cells[column];
    return column == NO_COLUMN || cell->data ||
           FAIL(err, ERROR_INPUT, "%s is an array or an object, expected a string or a number",
                cell_quote(key).text);
}

static bool check_encoding(str text, error *err)
{
    if (text_check(text, err))
        return true;
    const error cause = *err;
    return text.size <= TEXT_MAX_BYTES &&
           FAIL(err, cause.kind, "%s; save the file as UTF-8", cause.message);
}

static bool join_text(table *t, const record *r, error *err)
{
    t->text.count = 0;
    for (size_t i = 0; i < t->text_columns.count; i++) {
        const size_t column = t->text_columns.items[i];
        str part = t->keys ? (str){0} : r->cells[column];
        if (t->keys && !find_member(r, t->keys[column], &part, err))
            return false;
        if (t->keys && !part.data)
            return FAIL(err, ERROR_INPUT, "the object has no %s", cell_quote(t->keys[column]).text);
        const bool spaced = t->text.count > 0 && part.size > 0;
        if ((spaced && !buffer_append(&t->text, str_of(" "), err)) ||
            !buffer_append(&t->text, part, err))
            return false;
    }
    return check_encoding(buffer_str(&t->text), err);
}

static bool copy_label(table *t, const record *r, error *err)
{
    str label = str_of("");
    if (t->label_column != NO_COLUMN && !t->keys)
        label = r->cells[t->label_column];
    else if (t->label_column != NO_COLUMN && !find_member(r, t->keys[t->label_column], &label, err))
        return false;
    t->label.count = 0;
    return buffer_append(&t->label, cell_trim(label), err) &&
           (check_encoding(buffer_str(&t->label), err) || FAIL_AT(err, "the label"));
}

bool table_next(table *t, const table_row **row, error *err)
{
    *row = NULL;
    record r;
    if (!records_next(&t->records, &r, err))
        return false;
    if (r.count == 0)
        return true;
    if ((t->text_columns.count == 0 && !choose_keys(t, &r, err)) || !join_text(t, &r, err) ||
        !copy_label(t, &r, err))
        return FAIL_AT_ROW(err, &t->records.lines, r.number);
    t->row = (table_row){buffer_str(&t->text), buffer_str(&t->label), r.number};
    *row = &t->row;
    return true;
}

bool table_ready(table *t)
{
    return records_ready(&t->records);
}

const char *table_name(const table *t)
{
    return t->records.lines.name.items;
}

bool table_has_labels(const table *t)
{
    return t->label_column != NO_COLUMN;
}
