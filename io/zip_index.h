/* Where the entries of an uncompressed zip archive lie, so that they can be used in place.
 * libzip does not tell an entry's offset, and minizip 1.1 misreads offsets past 4 GiB. */
#pragma once

#include "base/array.h"

typedef struct {
    str name, data; /* parts of the archive */
} zip_entry;

typedef ARRAY(zip_entry) zip_index;

bool is_zip(str file);

/* Appends the entries. Checksums are not verified, as that would read the whole file. */
bool zip_index_read(str archive, zip_index *entries, error *err);
