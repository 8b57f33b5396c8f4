/* What the fast detector reads of a text: all that the victim reads, less what no eye can see. So
 * characters that a victim ignores change no clue, and those that sway it are taken out again. */
#pragma once

#include "base/arena.h"
#include "models/victim.h"

typedef struct {
    span part;          /* the bytes of the text that decide the victim's answer */
    str visible;        /* those, without controls, zero-width and unassigned characters */
    size_t most_tokens; /* for the masked LM: a few for each of the victim's own */
} reading;

/* `visible` is in `memory`. */
bool take_reading(victim *v, str text, bool truncated, arena *memory, reading *out, error *err);

/* How far a walk through the text has come. It starts at {part.start, 0}. */
typedef struct {
    size_t in_text, in_visible;
} reading_place;

/* Where some bytes of `visible` are in the text, with the unseen characters in and around them.
 * They are not before *place, which moves on. */
span locate_visible(str text, const reading *r, span visible, reading_place *place);
