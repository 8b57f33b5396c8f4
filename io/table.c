#include "io/table.h"

#include <math.h>

#include "base/numbers.h"
#include "io/cell.h"
#include "io/features.h"
#include "io/logged_texts.h"

struct table {
    record_reader records;
    table_options options;
    column_list columns;   /* of the text or the features; empty until they are chosen */
    column_names features; /* none for a text */
    number_style numbers;
    size_t label_column, pair_column;
    const str *keys; /* of the first JSON object, which the columns count in */
    arena memory;
    buffer text, label, pair;
    table_row row;
    const char *label_name; /* only beside features */
    ARRAY(const char *) remarks;

    /* Unless NO_COLUMN, these hold an attack's texts, with markers. */
    size_t original_column, perturbed_column;
    logged_texts attack;
};

/* Enough of a model's columns to know a header by. */
enum { MOST_HINTED_COLUMNS = 32 };

static bool asks_for_features(const table_options *o)
{
    return o->feature_columns || o->ignored_columns || o->model_columns.count > 0;
}

static bool name_label(table *t, const column_set *set, error *err)
{
    return t->label_column == NO_COLUMN ||
           (t->label_name = name_column(set, t->label_column, &t->memory, err));
}

/* No other column stands in for the model's label, and no feature does, even one named "class". */
static bool match_model(table *t, const column_set *set, error *err)
{
    const char *stored = t->options.label_column ? nullptr : t->options.model_label;
    if (stored && !find_column(set, str_of(stored), &t->label_column, &(error){}))
        t->label_column = NO_COLUMN;
    t->features = t->options.model_columns;
    if (!match_feature_columns(set, t->features, &t->columns, err))
        return false;
    for (size_t i = 0; i < t->columns.count; i++) {
        if (t->columns.items[i] != t->label_column)
            continue;
        if (t->options.label_column)
            return FAIL(err, ERROR_USAGE, "the model reads column %s, so it cannot be the label",
                        cell_quote(str_of(t->features.names[i])).text);
        t->label_column = NO_COLUMN;
    }
    return name_label(t, set, err);
}

static bool choose_pair_column(table *t, const column_set *set, error *err)
{
    if (!find_column(set, str_of(t->options.pair_column), &t->pair_column, err))
        return FAIL_AT(err, "--pair-column");
    for (size_t i = 0; i < t->columns.count; i++)
        if (t->columns.items[i] == t->pair_column)
            return FAIL(err, ERROR_USAGE, "--text-column and --pair-column name the same column");
    return true;
}

static bool choose_columns(table *t, const column_set *set, error *err)
{
    const table_options *o = &t->options;
    if (!choose_label_column(set, o->label_column, &t->label_column, err))
        return false;
    if (o->model_columns.count > 0)
        return match_model(t, set, err);
    bool features = asks_for_features(o);
    if (!features && o->may_hold_features && !o->text_columns &&
        !recognise_features(set, t->label_column, &features, err))
        return false;
    if (features)
        return choose_feature_columns(set, o->feature_columns, o->ignored_columns, t->label_column,
                                      &t->columns, err) &&
               name_feature_columns(set, &t->columns, &t->memory, &t->features, err) &&
               name_label(t, set, err);
    if (!choose_text_columns(set, o->text_columns, t->label_column, &t->columns, err))
        return false;
    if (o->pair_column && !choose_pair_column(t, set, err))
        return false;
    if (!set->names && !o->label_column)
        t->label_column = remaining_column(set, &t->columns, t->pair_column);
    return true;
}

static bool choose_format(const table *t, file_format *format, error *err)
{
    static const char *const names[] = {[FORMAT_TEXT] = "text",
                                        [FORMAT_CSV] = "csv",
                                        [FORMAT_TSV] = "tsv",
                                        [FORMAT_JSONL] = "jsonl"};
    if (!t->options.format) {
        const bool typed =
            t->records.lines.stream.is_standard_input && !asks_for_features(&t->options);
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
    for (str list = flag ? str_of(flag) : (str){}; list.data;) {
        const str item = cell_list_next(&list);
        if (item.size == 0 || str_is(item, ALL_COLUMNS) || !isnan(cell_number(item)))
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
        o->label_column && strcmp(o->label_column, "none") != 0 ? o->label_column : nullptr;
    const bool wants_columns =
        o->text_columns || label || o->header == HEADER_PRESENT || asks_for_features(o);
    if (o->text_columns && asks_for_features(o))
        return FAIL(err, ERROR_USAGE, "--text-column is for texts, not for a table of features");
    if (o->pair_column && !o->text_columns)
        return FAIL(err, ERROR_USAGE, "--pair-column needs --text-column, for the first text");
    layout_hints hints = {.header = o->header};
    if (!choose_format(t, &hints.format, err))
        return false;
    if (hints.format == FORMAT_TEXT && wants_columns)
        return FAIL(err, ERROR_USAGE,
                    "%s: plain text has no header or columns; give --format csv, tsv or jsonl",
                    table_name(t));

    buffer names = {};
    bool ok = buffer_append(&names, str_of(TEXT_COLUMN_NAMES "," LABEL_COLUMN_NAMES), err) &&
              add_asked_names(o->text_columns, &names, &hints, err) &&
              add_asked_names(o->pair_column, &names, &hints, err) &&
              add_asked_names(label, &names, &hints, err) &&
              add_asked_names(o->feature_columns, &names, &hints, err) &&
              add_asked_names(o->ignored_columns, &names, &hints, err);
    for (size_t i = 0; ok && i < min_size(o->model_columns.count, MOST_HINTED_COLUMNS); i++)
        ok = add_asked_names(o->model_columns.names[i], &names, &hints, err);
    hints.names = names.items;
    ok = ok && records_start(&t->records, hints, wants_columns ? FORMAT_CSV : FORMAT_TEXT, err);
    array_free(&names);
    return ok;
}

static bool add_remark(table *t, const char *sentence, error *err)
{
    return sentence && array_push(&t->remarks, sentence, err);
}

static bool remark_on_guesses(table *t, error *err)
{
    const layout *l = &t->records.layout;
    if (l->titles > 0 &&
        !add_remark(t,
                    arena_format(&t->memory, err, "left out %zu title row%s, from %s on", l->titles,
                                 l->titles > 1 ? "s" : "", cell_quote(l->first_title).text),
                    err))
        return false;
    const bool guessed = !l->names && !t->options.text_columns && t->features.count == 0;
    return !guessed || t->columns.count == l->width ||
           add_remark(t,
                      arena_format(&t->memory, err,
                                   "found no header, and the text %s column %zu of %zu; --format "
                                   "text takes whole lines",
                                   t->columns.count > 1 ? "from" : "in", t->columns.items[0] + 1,
                                   l->width),
                      err);
}

static void find_attack_columns(table *t)
{
    const layout *l = &t->records.layout;
    const size_t original = column_named(l->names, l->width, str_of("original_text"));
    const size_t perturbed = column_named(l->names, l->width, str_of("perturbed_text"));
    if (original != NO_COLUMN && perturbed != NO_COLUMN)
        t->original_column = original, t->perturbed_column = perturbed;
}

static bool start(table *t, const char *path, error *err)
{
    if (!records_open(&t->records, path, t->options.form, err) || !start_records(t, err))
        return false;
    if (t->records.format == FORMAT_TEXT)
        return array_push(&t->columns, 0, err);
    const layout *l = &t->records.layout;
    if (l->width == 0)
        return true;
    t->numbers.semicolons = l->dialect.separator == ';';
    find_attack_columns(t);
    return (choose_columns(t, &(column_set){l->names, l->kinds, l->width}, err) ||
            FAIL_AT(err, "%s", table_name(t))) &&
           remark_on_guesses(t, err);
}

bool table_open(const char *path, const table_options *options, table **out, error *err)
{
    if (!(*out = malloc(sizeof **out)))
        return FAIL_MEMORY(err);
    **out = (table){.options = options ? *options : (table_options){},
                    .label_column = NO_COLUMN,
                    .pair_column = NO_COLUMN,
                    .original_column = NO_COLUMN,
                    .perturbed_column = NO_COLUMN};
    if (start(*out, path, err))
        return true;
    table_close(*out);
    *out = nullptr;
    return false;
}

void table_close(table *t)
{
    if (!t)
        return;
    records_close(&t->records);
    array_free(&t->columns);
    arena_free(&t->memory);
    array_free(&t->text);
    array_free(&t->label);
    array_free(&t->pair);
    array_free(&t->remarks);
    logged_texts_free(&t->attack);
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
static bool find_cell(const table *t, const record *r, size_t column, str *cell, error *err)
{
    const str key = t->keys ? t->keys[column] : (str){};
    if (t->keys && !(column < r->count && str_equal(r->names[column], key)))
        column = column_named(r->names, r->count, key);
    if (column != NO_COLUMN)
        *cell = r->cells[column];
    return column == NO_COLUMN || cell->data ||
           FAIL(err, ERROR_INPUT, "%s is an array or an object, expected a string or a number",
                cell_quote(key).text);
}

static bool read_attacked_text(table *t, const record *r, size_t column, str *text, error *err)
{
    attack_result plain = {};
    if (!logged_texts_read(&t->attack, r, r->cells[t->original_column],
                           r->cells[t->perturbed_column], &plain, err))
        return false;
    *text = column == t->original_column ? plain.original : plain.perturbed;
    return !plain.original_second.data ||
           FAIL(err, ERROR_INPUT,
                "the cell holds an attacked sentence pair, which only eval reads");
}

static bool require_cell(table *t, const record *r, size_t column, str *cell, error *err)
{
    *cell = (str){};
    if (column == t->original_column || column == t->perturbed_column)
        return read_attacked_text(t, r, column, cell, err);
    return find_cell(t, r, column, cell, err) &&
           (!t->keys || cell->data ||
            FAIL(err, ERROR_INPUT, "the object has no %s", cell_quote(t->keys[column]).text));
}

static bool append_text(table *t, str part, error *err)
{
    const bool spaced = t->text.count > 0 && part.size > 0;
    return (!spaced || buffer_append(&t->text, str_of(" "), err)) &&
           buffer_append(&t->text, part, err);
}

static bool append_cell(table *t, size_t index, str cell, error *err)
{
    return ((index == 0 || array_push(&t->text, CELL_SEPARATOR, err)) &&
            append_feature(&t->text, cell, &t->numbers, err)) ||
           FAIL_AT(err, "column %s", cell_quote(str_of(t->features.names[index])).text);
}

static bool join_columns(table *t, const record *r, error *err)
{
    t->text.count = 0;
    for (size_t i = 0; i < t->columns.count; i++) {
        str cell;
        if (!require_cell(t, r, t->columns.items[i], &cell, err))
            return false;
        if (!(t->features.count > 0 ? append_cell(t, i, cell, err) : append_text(t, cell, err)))
            return false;
    }
    return check_cell_text(buffer_str(&t->text), err);
}

static bool copy_label(table *t, const record *r, error *err)
{
    str label = str_of("");
    if (t->label_column != NO_COLUMN && !find_cell(t, r, t->label_column, &label, err))
        return false;
    t->label.count = 0;
    return buffer_append(&t->label, cell_trim(label), err) &&
           (check_cell_text(buffer_str(&t->label), err) || FAIL_AT(err, "the label"));
}

static bool copy_pair(table *t, const record *r, error *err)
{
    str cell;
    t->pair.count = 0;
    return require_cell(t, r, t->pair_column, &cell, err) && buffer_append(&t->pair, cell, err) &&
           (check_cell_text(buffer_str(&t->pair), err) || FAIL_AT(err, "the second text"));
}

bool table_next(table *t, const table_row **row, error *err)
{
    *row = nullptr;
    record r;
    if (!records_next(&t->records, &r, err))
        return false;
    if (r.count == 0)
        return true;
    if ((t->columns.count == 0 && !choose_keys(t, &r, err)) || !join_columns(t, &r, err) ||
        !copy_label(t, &r, err) || (t->pair_column != NO_COLUMN && !copy_pair(t, &r, err)))
        return FAIL_AT_ROW(err, &t->records.lines, r.number);
    t->row = (table_row){buffer_str(&t->text), buffer_str(&t->label), r.number,
                         t->pair_column == NO_COLUMN ? (str){} : buffer_str(&t->pair)};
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

const char *table_remark(const table *t, size_t index)
{
    return index < t->remarks.count ? t->remarks.items[index] : nullptr;
}

column_names table_feature_columns(const table *t)
{
    return t->features;
}

const char *table_label_column(const table *t)
{
    return t->label_name;
}

bool table_has_labels(const table *t)
{
    return t->label_column != NO_COLUMN;
}
