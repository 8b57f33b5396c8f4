/* Texts as the masked LM reads them for the fast detector: word by word, in windows of a bounded
 * size, so that the time is linear and no part is cut off. */
#pragma once

#include "models/roberta/encoder.h"

typedef struct {
    span at;           /* bytes of the text */
    size_t first, end; /* of the ids */
} script_word;

/* Whitespace counts as one space, and a special token as plain text. Only the start is kept of a
 * very long word, and of a long row of marks. A zeroed script is empty. */
typedef struct {
    id_array ids;             /* without start and end tokens */
    ARRAY(script_word) words; /* runs of letters and digits, with any ' and - inside them */
    size_t end;               /* of the bytes that it stands for */
} script;

/* Into an empty script. It stops at the word that reaches `most_tokens`. */
bool script_read(script *s, const tokenizer *t, str text, size_t most_tokens, error *err);
void scripts_free(script *scripts, size_t count); /* accepts nullptr */

/* The states of a script's ids [first, first + states.rows). */
typedef struct {
    const script *script;
    size_t index; /* of the script */
    size_t first;
    tensor states;
} window;

typedef bool window_taker(void *context, window w, error *err);

/* In order. With READ_EVERY, only the windows that hold a mask are read. */
bool read_windows(encoder *e, precision p, readout how, const script *scripts, size_t count,
                  window_taker *take, void *context, error *err);

/* The indexes of the words that have an id in it. */
span words_in(window w);

/* The mean over the word's ids in the window. Returns their share of all its ids. */
float word_state(window w, size_t word, float *mean);
