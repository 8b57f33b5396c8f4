/* Distinct texts, or else distinct sentence pairs, numbered as they came. A zeroed set is empty. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/map.h"
#include "buckler.h"

typedef struct {
    ARRAY(buckler_text) texts; /* a pair is one text, until take_pairs_apart */
    arena memory;

    /* Private. */
    string_map index;
    buffer joined;
} text_set;

/* Finds it, or adds a copy. `second.data` is nullptr unless it is a pair. */
bool text_set_add(text_set *set, str first, str second, size_t *index, error *err);

/* The same for a member of another set. */
bool text_set_add_from(text_set *set, const text_set *other, size_t member, size_t *index,
                       error *err);
void text_set_free(text_set *set);

/* In place: some of a set's `texts` become the sides that are not fixed. `fixed` has room for as
 * many. Single texts stay as they are, and have no partners. */
buckler_partners take_pairs_apart(buckler_text *texts, size_t count, bool first_fixed,
                                  buckler_text *fixed);

uint64_t text_set_origin(const text_set *set, size_t index);

/* For people: the texts of a pair have a bar between them. It is in `memory`. */
str text_set_shown(const text_set *set, size_t index, arena *memory, error *err);
