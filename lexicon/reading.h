/* What the readers of lexicons share. */
#pragma once

#include <stdint.h>

#include "base/arena.h"

/* No lexicon holds a longer word. */
enum { WORD_MAX_BYTES = 255 };

/* Without the whitespace around it, and without the quotes that a spreadsheet may have added. */
str trimmed(str field);

typedef struct {
    char data[WORD_MAX_BYTES + 4];
} word_room;

/* The word in lower case, in `room`. It is cut once it is longer than WORD_MAX_BYTES. */
str lower_case(str word, word_room *room);

/* The word's NFC form, in `room`, which may hold the word; the word itself if that is too long. */
str composed(str word, word_room *room);

/* Visits the lines of a text file that are not blank. They are UTF-8, and live in `memory`. An
 * error gains the file and the row. */
bool read_each_line(const char *path, arena *memory,
                    bool (*visit)(void *context, str line, error *err), void *context, error *err);

/* The hash of what `earlier` was made of, and then these bytes. */
uint64_t hash_onto(uint64_t earlier, str bytes);

/* A file in the data folder's lexicon/. The path lives in `memory` and need not exist. */
const char *lexicon_path(arena *memory, const char *name, error *err);
