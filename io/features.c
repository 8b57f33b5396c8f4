#include "io/features.h"

#include <ctype.h>

#include "io/cell.h"

/* Spreadsheets leave such columns at the end, and pandas writes its index as one. */
static bool is_unnamed(const column_set *set, size_t column)
{
    return set->names && cell_is_blank(set->names[column]);
}

static bool is_named_as_text(const column_set *set, size_t column)
{
    return set->names && cell_listed(set->names[column], TEXT_COLUMN_NAMES) &&
           !cell_listed(set->names[column], PART_COLUMN_NAMES);
}

bool recognise_features(const column_set *set, size_t label, bool *features, error *err)
{
    size_t of_kind[COLUMN_PROSE + 1] = {}, wordiest = NO_COLUMN;
    bool named_text = false;
    for (size_t i = 0; i < set->count; i++) {
        if (i == label || (is_unnamed(set, i) && set->kinds[i] == COLUMN_NUMBERS))
            continue;
        of_kind[set->kinds[i]]++;
        if (wordiest == NO_COLUMN || set->kinds[i] > set->kinds[wordiest])
            wordiest = i;
        named_text |= is_named_as_text(set, i) && set->kinds[i] != COLUMN_NUMBERS;
    }
    const size_t numbers = of_kind[COLUMN_NUMBERS], prose = of_kind[COLUMN_PROSE];
    const size_t filled = numbers + of_kind[COLUMN_WORDS] + prose;
    const bool lone_text = (filled == 1 && numbers == 0) || (filled == 2 && prose == 1);
    const bool class_and_text = !set->names && numbers <= 1;
    *features = false;
    if (named_text || class_and_text || lone_text)
        return true;
    *features = prose == 0 && (numbers == filled || filled >= 3);
    if (*features)
        return true;
    return FAIL(err, ERROR_INPUT,
                "cannot tell whether column %zu%s%s is a text or a category; give --text-column, "
                "with commas between columns to join, or --feature-columns " ALL_COLUMNS,
                wordiest + 1, set->names ? " named " : "",
                set->names ? cell_quote(set->names[wordiest]).text : "");
}

static bool mark_columns(const column_set *set, const char *list, size_t label, bool mark,
                         bool *chosen, error *err)
{
    for (str rest = str_of(list); rest.data;) {
        const str item = cell_list_next(&rest);
        size_t column;
        if (mark && str_is(item, ALL_COLUMNS)) {
            for (column = 0; column < set->count; column++)
                chosen[column] |= column != label && !is_unnamed(set, column);
            continue;
        }
        if (!find_column(set, item, &column, err))
            return false;
        if (mark && (column == label || is_unnamed(set, column)))
            return FAIL(err, ERROR_USAGE, "column %s %s, so it cannot be a feature",
                        cell_quote(item).text, column == label ? "is the label" : "has no name");
        chosen[column] = mark;
    }
    return true;
}

bool choose_feature_columns(const column_set *set, const char *wanted, const char *ignored,
                            size_t label, column_list *features, error *err)
{
    bool *chosen = calloc(set->count, sizeof *chosen);
    if (!chosen)
        return FAIL_MEMORY(err);
    bool ok = (mark_columns(set, wanted ? wanted : ALL_COLUMNS, label, true, chosen, err) ||
               FAIL_AT(err, "--feature-columns")) &&
              (!ignored || mark_columns(set, ignored, label, false, chosen, err) ||
               FAIL_AT(err, "--ignore-columns"));
    for (size_t i = 0; ok && i < set->count; i++)
        ok = !chosen[i] || array_push(features, i, err);
    free(chosen);
    return ok && (features->count > 0 || FAIL(err, ERROR_INPUT, "no column is left as a feature"));
}

/* Both are addresses of pointers to a name. */
static int compare_names(const void *a, const void *b)
{
    return cell_compare(**(const str *const *)a, **(const str *const *)b);
}

/* `sorted` points to the set's names, in order. */
static bool match_name(const column_set *set, const str **sorted, str name, size_t *column,
                       error *err)
{
    const str *key = &name;
    const str **found = bsearch(&key, sorted, set->count, sizeof key, compare_names);
    if (!found)
        return FAIL(err, ERROR_INPUT, "the model reads a column %s, which is not among %s",
                    cell_quote(name).text, cells_quote(set->names, set->count).text);
    *column = (size_t)(*found - set->names);
    const bool twice = (found > sorted && cell_equal(*found[-1], name)) ||
                       (found + 1 < sorted + set->count && cell_equal(*found[1], name));
    return !twice || FAIL(err, ERROR_INPUT, "two columns are named %s", cell_quote(name).text);
}

bool match_feature_columns(const column_set *set, column_names wanted, column_list *features,
                           error *err)
{
    const str **sorted = calloc(set->count, sizeof(const str *));
    if (!sorted)
        return FAIL_MEMORY(err);
    for (size_t i = 0; set->names && i < set->count; i++)
        sorted[i] = &set->names[i];
    if (set->names)
        qsort(sorted, set->count, sizeof(const str *), compare_names);
    bool ok = true;
    for (size_t i = 0, column; ok && i < wanted.count; i++) {
        const str name = str_of(wanted.names[i]);
        ok = (set->names ? match_name(set, sorted, name, &column, err)
                         : find_column(set, name, &column, err)) &&
             array_push(features, column, err);
    }
    free(sorted);
    return ok;
}

const char *name_column(const column_set *set, size_t column, arena *memory, error *err)
{
    if (!set->names || is_unnamed(set, column))
        return arena_format(memory, err, "%zu", column + 1);
    if (text_check(set->names[column], err))
        return arena_copy(memory, cell_trim(set->names[column]), err);
    error_locate(err, "the name of column %zu", column + 1);
    return nullptr;
}

bool name_feature_columns(const column_set *set, const column_list *features, arena *memory,
                          column_names *out, error *err)
{
    const char **names = arena_alloc(memory, features->count, sizeof *names, err);
    for (size_t i = 0; names && i < features->count; i++)
        if (!(names[i] = name_column(set, features->items[i], memory, err)))
            return false;
    *out = (column_names){names, features->count};
    column_list again = {};
    const bool ok = names && match_feature_columns(set, *out, &again, err);
    array_free(&again);
    return ok;
}

/* Whether the mark in this number could be grouping thousands. */
static bool may_group(const char *number, const char *mark)
{
    const char *digits = number + (*number == '-' || *number == '+');
    return mark > digits && mark - digits <= 3 && *digits != '0' && strlen(mark + 1) == 3 &&
           strspn(mark + 1, "0123456789") == 3;
}

/* If the text is a number with one mark in it, sees that the mark is a decimal point. */
static bool settle_mark(char *text, number_style *style, error *err)
{
    static const char number_bytes[] = "0123456789+-eE";
    char *mark = text + strspn(text, number_bytes);
    if ((*mark != '.' && *mark != ',') || !isdigit((unsigned char)mark[1]) ||
        mark[1 + strspn(mark + 1, number_bytes)] != '\0')
        return true;
    const bool comma = *mark == ',', groups = may_group(text, mark);
    style->may_group[comma] |= groups;
    style->marks_decimals[comma] |= !groups || (comma && style->semicolons);
    if (comma && !style->marks_decimals[comma])
        return FAIL(err, ERROR_INPUT,
                    "the comma in %s may mark decimals or thousands; save numbers with a decimal "
                    "point and without grouping",
                    cell_quote(str_of(text)).text);
    if ((style->may_group[0] && style->marks_decimals[1]) ||
        (style->may_group[1] && style->marks_decimals[0]))
        return FAIL(err, ERROR_INPUT,
                    "found %s after numbers with a %s, so one of the two marks may group "
                    "thousands; save numbers without grouping",
                    cell_quote(str_of(text)).text, comma ? "point" : "comma");
    *mark = '.';
    return true;
}

bool append_feature(buffer *row, str cell, number_style *style, error *err)
{
    const size_t start = row->count;
    if (!buffer_append(row, cell_trim(cell), err))
        return false;
    for (size_t i = start; i < row->count; i++)
        if (row->items[i] == CELL_SEPARATOR)
            row->items[i] = ' ';
    return settle_mark(row->items + start, style, err);
}
