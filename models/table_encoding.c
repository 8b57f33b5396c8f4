#include "models/table_encoding.h"

#include <math.h>
#include <xxhash.h>

#include "base/numbers.h"
#include "io/cell.h"
#include "io/json_write.h"

/* So many categories are never taken for identifiers, however few the rows. */
enum { FEW_CATEGORIES = 16 };

struct table_column {
    double minimum, maximum, mean; /* of a numeric column's finite values */
    const str *categories;         /* in cell_compare's order */
    size_t category_count;         /* 0 for a numeric column */
};

static size_t column_width(const table_column *c)
{
    return max_size(c->category_count, 1);
}

static bool blame_column(const table_encoding *e, size_t column, error *err)
{
    return FAIL_AT(err, "column %s", cell_quote(str_of(e->names.names[column])).text);
}

static bool check_cell_count(column_names names, str row, error *err)
{
    const size_t found = row_cell_count(row);
    return found == names.count ||
           FAIL(err, ERROR_INPUT, "found %zu cell%s, expected a table's row: %zu, between tabs",
                found, found == 1 ? "" : "s", names.count);
}

/* Where the cell stands, or would stand, among the categories. */
static bool find_category(const str *categories, size_t count, str cell, size_t *place)
{
    size_t low = 0, high = count;
    while (low < high) {
        *place = low + (high - low) / 2;
        const int order = cell_compare(cell, categories[*place]);
        if (order == 0)
            return true;
        if (order < 0)
            high = *place;
        else
            low = *place + 1;
    }
    *place = low;
    return false;
}

/* Returns the names, for the caller to fill in, or nullptr. */
static const char **start_encoding(table_encoding *e, size_t count, arena *memory, error *err)
{
    const char **names = arena_alloc(memory, count, sizeof *names, err);
    *e = (table_encoding){{names, count},
                          .columns = arena_zalloc(memory, count, sizeof *e->columns, err)};
    return e->columns ? names : nullptr;
}

static bool add_up_width(table_encoding *e, error *err)
{
    size_t widest = 0;
    for (size_t i = 0; i < e->names.count; i++) {
        const table_column *c = &e->columns[i];
        ++*(c->category_count > 0 ? &e->categorical : &e->numeric);
        e->width += column_width(c);
        if (c->category_count > e->columns[widest].category_count)
            widest = i;
    }
    return e->width <= TABLE_MAX_WIDTH ||
           FAIL(err, ERROR_INPUT,
                "the columns make %zu inputs, expected at most %d; the widest is %s, with %zu",
                e->width, TABLE_MAX_WIDTH, cell_quote(str_of(e->names.names[widest])).text,
                column_width(&e->columns[widest]));
}

/* ---- Fitting ---- */

/* False, leaving *c alone, unless the finite numbers outnumber the words. */
static bool fit_numbers(table_column *c, const str *cells, size_t count)
{
    table_column fitted = {.minimum = INFINITY, .maximum = -INFINITY};
    double numbers = 0, words = 0, value;
    for (size_t i = 0; i < count; i++) {
        words += !row_cell_value(cells[i], &value);
        if (!isfinite(value))
            continue;
        numbers++;
        fitted.minimum = fmin(fitted.minimum, value);
        fitted.maximum = fmax(fitted.maximum, value);
        fitted.mean += value / numbers - fitted.mean / numbers; /* a sum could overflow */
    }
    if (numbers > words)
        *c = fitted;
    return numbers > words;
}

/* Gathers the distinct cells at the front of `cells`. */
static bool fit_categories(table_column *c, str *cells, size_t count, arena *memory, error *err)
{
    const size_t most = min_size(max_size(count / 2, FEW_CATEGORIES), TABLE_MAX_WIDTH);
    size_t distinct = 0, place;
    for (size_t i = 0; i < count; i++) {
        const str cell = cell_trim(cells[i]);
        if (find_category(cells, distinct, cell, &place))
            continue;
        if (distinct == most)
            return FAIL(err, ERROR_INPUT,
                        "found over %zu different values in %zu rows, such as %s, expected numbers "
                        "or categories, not identifiers or free text",
                        most, count, cell_quote(cell).text);
        memmove(cells + place + 1, cells + place, (distinct++ - place) * sizeof *cells);
        cells[place] = cell;
    }
    str *categories = arena_alloc(memory, distinct, sizeof *categories, err);
    for (size_t i = 0; categories && i < distinct; i++)
        if (!(categories[i] = (str){arena_copy(memory, cells[i], err), cells[i].size}).data)
            return false;
    *c = (table_column){.categories = categories, .category_count = distinct};
    return categories;
}

/* Takes one column after another off the rows. */
static bool fit_columns(table_encoding *e, str *rows, str *cells, size_t count, arena *memory,
                        error *err)
{
    for (size_t column = 0; column < e->names.count; column++) {
        for (size_t i = 0; i < count; i++)
            cells[i] = row_next_cell(&rows[i]);
        table_column *c = &e->columns[column];
        if (!fit_numbers(c, cells, count) && !fit_categories(c, cells, count, memory, err))
            return blame_column(e, column, err);
    }
    return add_up_width(e, err);
}

bool table_encoding_fit(table_encoding *e, column_names names, const str *rows, size_t count,
                        arena *memory, error *err)
{
    if (count == 0)
        return FAIL(err, ERROR_INPUT, "the table has no training rows");
    for (size_t i = 0; i < count; i++)
        if (!check_cell_count(names, rows[i], err))
            return FAIL_AT(err, "training text %zu", i + 1);
    const char **own_names = start_encoding(e, names.count, memory, err);
    if (!own_names)
        return false;
    for (size_t i = 0; i < names.count; i++)
        if (!(own_names[i] = arena_copy(memory, str_of(names.names[i]), err)))
            return false;

    str *rest = calloc(count, 2 * sizeof *rest);
    if (!rest)
        return FAIL_MEMORY(err);
    memcpy(rest, rows, count * sizeof *rows);
    const bool ok = fit_columns(e, rest, rest + count, count, memory, err);
    free(rest);
    return ok;
}

/* ---- Storing ---- */

static bool read_numbers(table_column *c, const json *column, error *err)
{
    c->minimum = json_number(json_get(column, "minimum"), NAN);
    c->maximum = json_number(json_get(column, "maximum"), NAN);
    c->mean = json_number(json_get(column, "mean"), NAN);
    const bool finite = isfinite(c->minimum) && isfinite(c->maximum) && isfinite(c->mean);
    return (finite && c->minimum <= c->maximum) ||
           FAIL(err, ERROR_FORMAT,
                "expected \"categories\", or a finite \"mean\", \"minimum\" and \"maximum\", the "
                "last two in order");
}

static bool read_categories(table_column *c, const json *list, arena *memory, error *err)
{
    if (!json_is(list, JSON_ARRAY) || list->count == 0)
        return FAIL(err, ERROR_FORMAT, "\"categories\" is not a list of one or more");
    str *categories = arena_alloc(memory, list->count, sizeof *categories, err);
    for (size_t i = 0; categories && i < list->count; i++) {
        categories[i] = list->items[i].text;
        if (list->items[i].type != JSON_STRING ||
            (i > 0 && cell_compare(categories[i - 1], categories[i]) >= 0))
            return FAIL(err, ERROR_FORMAT, "category %zu is no string, a repeat, or out of order",
                        i + 1);
    }
    *c = (table_column){.categories = categories, .category_count = list->count};
    return categories;
}

bool table_encoding_read(table_encoding *e, const json *config, arena *memory, error *err)
{
    *e = (table_encoding){};
    const json *columns = json_get(config, "columns");
    if (!columns)
        return true;
    if (!json_is(columns, JSON_ARRAY) || columns->count == 0)
        return FAIL(err, ERROR_FORMAT, "\"columns\" is not a list of one or more");
    const char **names = start_encoding(e, columns->count, memory, err);
    e->label = json_string(json_get(config, "label_column"), nullptr);
    for (size_t i = 0; names && i < columns->count; i++) {
        const json *column = &columns->items[i], *categories = json_get(column, "categories");
        if (!(names[i] = json_string(json_get(column, "name"), nullptr)))
            return FAIL(err, ERROR_FORMAT, "column %zu has no \"name\"", i + 1);
        if (categories ? !read_categories(&e->columns[i], categories, memory, err)
                       : !read_numbers(&e->columns[i], column, err))
            return blame_column(e, i, err);
    }
    return names && add_up_width(e, err);
}

bool table_encoding_load(table_encoding *e, const char *folder, arena *memory, error *err)
{
    const char *path = arena_format(memory, err, "%s/config.json", folder);
    if (!path)
        return false;
    error ignored; /* opening the model will meet it too */
    const json *config = json_load(memory, path, &ignored);
    return table_encoding_read(e, config, memory, err) || FAIL_AT(err, "%s", path);
}

static bool write_number(buffer *out, const char *key, double value, error *err)
{
    return buffer_format(out, err, ", \"%s\": ", key) && json_write_double(out, value, err);
}

static bool write_column(buffer *out, const table_column *c, error *err)
{
    if (c->category_count == 0)
        return write_number(out, "minimum", c->minimum, err) &&
               write_number(out, "maximum", c->maximum, err) &&
               write_number(out, "mean", c->mean, err);
    bool ok = buffer_format(out, err, ", \"categories\": [");
    for (size_t i = 0; ok && i < c->category_count; i++)
        ok = json_write_string(out, c->categories[i], err) &&
             buffer_format(out, err, i + 1 < c->category_count ? ", " : "]");
    return ok;
}

bool table_encoding_write(const table_encoding *e, buffer *config, error *err)
{
    if (e->names.count == 0)
        return true;
    bool ok = (!e->label || (buffer_format(config, err, ",\n  \"label_column\": ") &&
                             json_write_string(config, str_of(e->label), err))) &&
              buffer_format(config, err, ",\n  \"columns\": [");
    for (size_t i = 0; ok && i < e->names.count; i++)
        ok = buffer_format(config, err, "\n    {\"name\": ") &&
             json_write_string(config, str_of(e->names.names[i]), err) &&
             write_column(config, &e->columns[i], err) &&
             buffer_format(config, err, i + 1 < e->names.count ? "}," : "}\n  ]");
    return ok;
}

uint64_t table_encoding_hash(const table_encoding *e)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < e->names.count; i++) {
        const table_column *c = &e->columns[i];
        const double figures[] = {c->minimum, c->maximum, c->mean, (double)c->category_count};
        hash = XXH3_64bits_withSeed(e->names.names[i], strlen(e->names.names[i]), hash);
        hash = XXH3_64bits_withSeed(figures, sizeof figures, hash);
        for (size_t j = 0; j < c->category_count; j++)
            hash = XXH3_64bits_withSeed(c->categories[j].data, c->categories[j].size, hash);
    }
    return hash;
}

/* ---- Encoding ---- */

static bool encode_number(const table_column *c, str cell, int32_t *bits, error *err)
{
    double value;
    if (!row_cell_value(cell, &value))
        return FAIL(err, ERROR_INPUT, "found %s, expected a number or an empty cell",
                    cell_quote(cell).text);
    /* Halved, so that no difference overflows. */
    const double above = (isnan(value) ? c->mean : value) / 2 - c->minimum / 2;
    const double range = c->maximum / 2 - c->minimum / 2;
    const float scaled = above > 0 && range > 0 ? (float)fmin(above / range, 1) : 0;
    memcpy(bits, &scaled, sizeof scaled);
    return true;
}

bool table_encode(const table_encoding *e, str row, id_array *ids, error *err)
{
    if (!check_cell_count(e->names, row, err) || !array_reserve(ids, e->names.count, err))
        return false;
    int32_t *number = ids->items + ids->count, *position = number + e->numeric;
    for (size_t i = 0, start = e->numeric, place; i < e->names.count; i++) {
        const table_column *c = &e->columns[i];
        const str cell = row_next_cell(&row);
        if (c->category_count > 0) {
            const bool seen = find_category(c->categories, c->category_count, cell, &place);
            *position++ = seen ? (int32_t)(start + place) : -1;
            start += c->category_count;
        } else if (!encode_number(c, cell, number++, err)) {
            return blame_column(e, i, err);
        }
    }
    ids->count += e->names.count;
    return true;
}

const char *table_unseen_column(const table_encoding *e, const int32_t *ids)
{
    const int32_t *position = ids + e->numeric;
    for (size_t i = 0; i < e->names.count; i++)
        if (e->columns[i].category_count > 0 && *position++ < 0)
            return e->names.names[i];
    return nullptr;
}
