#include "io/classes.h"

#include <math.h>

#include "base/c_locale.h"
#include "io/cell.h"

/* True is 1, and false is 0. */
static double value_of(str label)
{
    return cell_truth(label) >= 0 ? cell_truth(label) : cell_number(label);
}

int classes_find(const class_set *set, str label)
{
    const double value = value_of(label);
    for (size_t i = 0; i < set->found.count; i++) {
        const found_class *known = &set->found.items[i];
        if (isnan(value) ? cell_equal(label, str_of(known->name)) : value == known->value)
            return (int)i;
    }
    return -1;
}

bool classes_add(class_set *set, str label, size_t row, error *err)
{
    if (label.size == 0 || classes_find(set, label) >= 0)
        return true;
    if (cell_listed(label, "#N/A,#VALUE!,#REF!,#DIV/0!,#NAME?,#NUM!,#NULL!"))
        return FAIL(err, ERROR_INPUT,
                    "row %zu: the label %s is a spreadsheet's error; --label-map FROM=none leaves "
                    "such rows out",
                    row, cell_quote(label).text);
    const double number = cell_number(label);
    if (set->found.count == MAX_CLASSES)
        return FAIL(err, ERROR_INPUT,
                    "row %zu: there are over %d different labels: is --label-column right?", row,
                    MAX_CLASSES);
    const bool whole = fabs(number) < 1e9 && number == floor(number);
    const char *name = whole ? arena_format(&set->memory, err, "%d", (int)number)
                             : arena_copy(&set->memory, label, err);
    return name &&
           array_push(&set->found, ((found_class){name, number, value_of(label), row}), err);
}

/* Numbers come before names. */
static int compare_classes(const void *left, const void *right)
{
    const found_class *a = left, *b = right;
    if (isnan(a->number) && isnan(b->number))
        return compare_caseless(a->name, b->name);
    return isnan(a->number)   ? 1
           : isnan(b->number) ? -1
                              : (a->number > b->number) - (a->number < b->number);
}

static bool check_numbering(const class_set *set, error *err)
{
    const found_class *found = set->found.items;
    const double first = found->number;
    for (size_t i = 0; !isnan(first) && i < set->found.count; i++)
        if (found[i].number != (first == 1) + (double)i)
            return FAIL(err, ERROR_INPUT,
                        "row %zu: found the label %s, expected names, or numbers that run from 0 "
                        "or 1 without a gap; --label-map FROM=TO renames a label",
                        found[i].first_row, cell_quote(str_of(found[i].name)).text);
    return true;
}

bool classes_sort(class_set *set, error *err)
{
    if (set->found.count == 0)
        return FAIL(err, ERROR_INPUT, "no row has a label: name their column with --label-column");
    if (set->found.count == 1)
        return FAIL(err, ERROR_INPUT, "every label is %s, and training needs two classes or more",
                    cell_quote(str_of(set->found.items->name)).text);
    qsort(set->found.items, set->found.count, sizeof *set->found.items, compare_classes);
    set->names = arena_alloc(&set->memory, set->found.count, sizeof *set->names, err);
    for (size_t i = 0; set->names && i < set->found.count; i++)
        set->names[i] = set->found.items[i].name;
    return set->names && check_numbering(set, err);
}

void classes_free(class_set *set)
{
    array_free(&set->found);
    arena_free(&set->memory);
}
