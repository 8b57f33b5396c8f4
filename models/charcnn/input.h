/* What a Char-CNN reads: one-hot characters, or the values of a table's row as one channel. */
#pragma once

#include "models/trainable.h"
#include "nn/windows.h"
#include "text/located.h"

enum { ALPHABET_SIZE = 69 };

extern const char charcnn_alphabet[ALPHABET_SIZE + 1];

/* Appends the last `length` characters, last first and in lower case, as places in the alphabet;
 * ALPHABET_SIZE stands for any other character. */
bool read_characters(str text, size_t length, id_array *ids, bool *truncated, error *err);

/* Appends where each of those is. */
bool locate_characters(str text, size_t length, located_tokens *tokens, error *err);

typedef struct {
    size_t read, length; /* so many positions count, and zeros follow them */
    bool table;
    size_t numeric; /* a table's first columns */
} input_layout;

/* Its last rows are those that a shift moves, in the shift's order. */
feature_map lay_out_input(pass *p, input_layout how, const example *examples, size_t count,
                          const float *shift, size_t *fixed_rows);
