/* WordPiece: the longest token first, with ## before each that continues a word. */
#pragma once

#include "text/vocabulary.h"

#define WORDPIECE_PREFIX "##"

enum { WORDPIECE_MAX_CHARACTERS = 100, WORDPIECE_MAX_BYTES = 4 * WORDPIECE_MAX_CHARACTERS };

/* Appends the ids of `word`, or `unknown_id` alone if it is too long or a part has no token. */
bool wordpiece_encode(const vocabulary *v, int32_t unknown_id, str word, id_array *ids, error *err);
