/* Bytes by key, with the time that they took to work out, in a file that threads and processes may
 * share, and that a kill leaves whole. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/array.h"

typedef struct store store;

typedef struct {
    uint64_t question, text[2];
} store_key;

typedef struct {
    store_key key;
    str value;
    double seconds;
} store_entry;

/* With a nullptr path it is temporary. The caller closes *out, even after a failure. */
bool store_open(const char *path, store **out, error *err);
void store_close(store *s); /* accepts nullptr */

/* Fills in that key's entry. Its value is in `memory`, or has nullptr data if there is none. */
bool store_get(store *s, store_entry *entry, arena *memory, error *err);

/* All of them, or none. */
bool store_put(store *s, const store_entry *entries, size_t count, error *err);

/* Appends every entry about these keys' texts, whatever its question, for another store. */
bool store_export(store *s, const store_key *texts, size_t count, buffer *parcel, error *err);

/* Adds those of an export's entries that it lacks. */
bool store_import(store *s, str parcel, error *err);
