/* The classes that a training file's labels imply. A zeroed class_set is empty. */
#pragma once

#include "base/arena.h"
#include "base/array.h"

enum { MAX_CLASSES = 1000 };

typedef struct {
    const char *name;
    double number; /* NAN for a name */
    double value;  /* the same, but 1 for True and 0 for False */
    size_t first_row;
} found_class;

typedef struct {
    arena memory;
    ARRAY(found_class) found;
    const char **names; /* once sorted */
} class_set;

/* Notes a row's label, unless it is empty. 1, 1.0 and True are one class, as are Spam and spam. */
bool classes_add(class_set *set, str label, size_t row, error *err);

/* Puts numbers in order, and names in alphabetical order. Numbers must run from 0 or from 1 without
 * a gap, and there must be two classes or more. The caller adds the file to the message. */
bool classes_sort(class_set *set, error *err);

/* The label's index, or -1. */
int classes_find(const class_set *set, str label);

void classes_free(class_set *set);
