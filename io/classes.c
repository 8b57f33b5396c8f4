#include "io/classes.h"

#include <math.h>

#include "base/c_locale.h"
#include "io/cell.h"

int classes_find(const class_set *set, str label)
{
    const double number = cell_number(label);
    for (size_t i = 0; i < set->found.count; i++) {
        const found_class *known = &set->found.items[i];
        if (isnan(number) ? cell_equal(label, str_of(known->name)) : number == known->number)
            return (int)i;
    }
    return -1;
}

bool classes_add(class_set *set, str label, size_t row, error *err)
{
    if (label.size == 0 || classes_find(set, label) >= 0)
        return true;
    const double number = cell_number(label);
    if (set->found.count == MAX_CLASSES)
        return FAIL(err, ERROR_INPUT,
                    "row %zu: there are over %d different labels: is --label-column right?", row,
                    MAX_CLASSES);
    const bool whole = fabs(number) < 1e9 && number == floor(number);
    const char *name = whole ? arena_format(&set->memory, err, "%d", (int)number)
                             : arena_copy(&set->memory, label, err);
    return name && array_push(&set->found, ((found_class){name, number, row}), err);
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
                        "or 1 without a gap",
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
