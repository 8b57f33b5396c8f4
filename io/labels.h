/* From a label as a data file writes it to a model's class index. */
#pragma once

#include "base/error.h"
#include "base/str.h"

enum { LABEL_NONE = -1 };

typedef struct label_map label_map;

/* `names` are the model's classes, and must outlive the map, which the caller owns. `spec` is
 * nullptr or --label-map as typed: "1=0,2=sports,-1=none". A wrong one fails with ERROR_USAGE. */
bool label_map_open(const char *const *names, size_t count, const char *spec, label_map **out,
                    error *err);
void label_map_close(label_map *map); /* accepts nullptr */

/* For attack logs, whose numbers are indexes even if the classes are named 1 to 4. */
void label_map_read_indexes(label_map *map);

/* Tries the entries of `spec`, the class names in any case, the indexes (1 or 1.0) and, with two
 * classes, true and false. An empty label is LABEL_NONE. Any other fails with ERROR_INPUT and a
 * message that suggests --label-map, to which the caller adds the file and the row. */
bool label_map_class(const label_map *map, str label, int *class_index, error *err);

/* Where there are no classes yet, as in training, `spec` gives new names. "none" is the empty one.
 * *label may then point into it. */
bool label_rename(const char *spec, str *label, error *err);
