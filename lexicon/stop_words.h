/* The words that an attack leaves alone. A zeroed set is empty. Threads may share one. */
#pragma once

#include "base/arena.h"
#include "base/map.h"

typedef struct {
    arena memory;
    string_map words;
} stop_words;

typedef enum { STOP_LIST_NLTK, STOP_LIST_TEXTFOOLER } stop_list;

/* Each fills an empty set. Free it even if that fails. The file has one word a line. */
bool stop_words_builtin(stop_words *s, stop_list list, error *err);
bool stop_words_load(stop_words *s, const char *path, error *err);

void stop_words_free(stop_words *s);

/* Case matters, as in TextAttack: "The" is not "the". */
static inline bool is_stop_word(const stop_words *s, str word)
{
    return map_get(&s->words, word) != MAP_ABSENT;
}
