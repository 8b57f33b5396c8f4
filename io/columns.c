#include "io/columns.h"

#include <math.h>

#include "io/cell.h"

size_t column_named(const str *names, size_t count, str name)
{
    for (size_t i = 0; names && i < count; i++)
        if (cell_equal(names[i], name))
            return i;
    return NO_COLUMN;
}

static bool check_unique(const column_set *set, size_t column, error *err)
{
    const size_t after = column + 1;
    if (column_named(set->names + after, set->count - after, set->names[column]) == NO_COLUMN)
        return true;
    return FAIL(err, ERROR_INPUT, "two columns are named %s; give the number of the right one",
                cell_quote(set->names[column]).text);
}

bool find_column(const column_set *set, str wanted, size_t *column, error *err)
{
    if ((*column = column_named(set->names, set->count, wanted)) != NO_COLUMN)
        return check_unique(set, *column, err);
    const double number = cell_number(wanted);
    if (number >= 1 && number <= (double)set->count && number == floor(number)) {
        *column = (size_t)number - 1;
        return true;
    }
    if (!set->names || !isnan(number))
        return FAIL(err, ERROR_USAGE, "there is no column %s; the columns are numbered 1 to %zu",
                    cell_quote(wanted).text, set->count);
    return FAIL(err, ERROR_USAGE, "there is no column %s among %s", cell_quote(wanted).text,
                cells_quote(set->names, set->count).text);
}

/* Counts the columns that have the list's first name or, if none does, any other on it. */
static size_t find_usual(const column_set *set, const char *list, size_t except, size_t *column)
{
    str rest = str_of(list);
    const str favourite = cell_list_next(&rest);
    const bool has_favourite = column_named(set->names, set->count, favourite) != NO_COLUMN;
    size_t found = 0;
    for (size_t i = 0; set->names && i < set->count; i++) {
        const str name = set->names[i];
        if (i != except && (has_favourite ? cell_equal(name, favourite) : cell_listed(name, list)))
            *column = i, found++;
    }
    return found;
}

bool choose_label_column(const column_set *set, const char *flag, size_t *label, error *err)
{
    if (!flag && find_usual(set, LABEL_COLUMN_NAMES, NO_COLUMN, label) == 1)
        return true;
    *label = NO_COLUMN;
    return !flag || strcmp(flag, "none") == 0 || find_column(set, str_of(flag), label, err) ||
           FAIL_AT(err, "--label-column");
}

/* The columns that read most like text, if no other choice is as natural. */
static bool guess_from_content(const column_set *set, size_t label, column_list *text, error *err)
{
    column_kind most = set->count == 1 && !set->names ? COLUMN_EMPTY : COLUMN_WORDS;
    for (size_t i = 0; i < set->count; i++)
        if (i != label && set->kinds[i] > most)
            most = set->kinds[i];

    /* Zhang, Zhao and LeCun's layout: the class, and then a text in parts that may be empty. */
    bool in_parts = !set->names && set->count > 1 && set->kinds[0] == COLUMN_NUMBERS;
    size_t found = 0, column = 0;
    for (size_t i = 0; i < set->count; i++) {
        const bool like_text = i != label && set->kinds[i] == most;
        if (like_text)
            column = i, found++;
        in_parts &= i == 0 || like_text || (i != label && set->kinds[i] == COLUMN_EMPTY);
    }
    if (found == 0 || !in_parts)
        return found != 1 || array_push(text, column, err);
    for (size_t i = 1; i < set->count; i++)
        if (!array_push(text, i, err))
            return false;
    return true;
}

bool choose_text_columns(const column_set *set, const char *flag, size_t label, column_list *text,
                         error *err)
{
    size_t column = 0;
    for (str list = flag ? str_of(flag) : (str){}; list.data;)
        if (!find_column(set, cell_list_next(&list), &column, err) ||
            !array_push(text, column, err))
            return FAIL_AT(err, "--text-column");
    if (flag)
        return true;

    const size_t usual = find_usual(set, TEXT_COLUMN_NAMES, label, &column);
    if (usual == 1 && !cell_listed(set->names[column], PART_COLUMN_NAMES))
        return array_push(text, column, err);
    if (usual <= 1 && !guess_from_content(set, label, text, err))
        return false;
    if (text->count > 0)
        return true;
    if (set->names)
        return FAIL(err, ERROR_INPUT,
                    "cannot tell the text among the columns %s; give --text-column, with commas "
                    "between columns to join",
                    cells_quote(set->names, set->count).text);
    return FAIL(err, ERROR_INPUT,
                "cannot tell which of the %zu columns is the text; give --text-column with their "
                "numbers, or --format text if each line is one text",
                set->count);
}

size_t remaining_column(const column_set *set, const column_list *text, size_t pair)
{
    size_t found = 0, column = NO_COLUMN;
    for (size_t i = 0; i < set->count; i++) {
        bool taken = i == pair || set->kinds[i] == COLUMN_EMPTY;
        for (size_t j = 0; j < text->count; j++)
            taken |= text->items[j] == i;
        if (!taken)
            column = i, found++;
    }
    return found == 1 ? column : NO_COLUMN;
}
