#include "models/charcnn/input.h"

#include <utf8proc.h>

#include "base/numbers.h"
#include "text/characters.h"

/* DeepWordBug's: the paper's symbols, with a space in place of their second hyphen. */
const char charcnn_alphabet[ALPHABET_SIZE + 1] =
    "abcdefghijklmnopqrstuvwxyz0123456789-,;.!?:'\"/\\|_@#$%^&*~`+ =<>()[]{}";

static int32_t place_in_alphabet(int32_t c)
{
    const int32_t lower = utf8proc_tolower(c);
    const char *found = lower < 0x80 ? memchr(charcnn_alphabet, lower, ALPHABET_SIZE) : nullptr;
    return found ? (int32_t)(found - charcnn_alphabet) : ALPHABET_SIZE;
}

bool read_characters(str text, size_t length, id_array *ids, bool *truncated, error *err)
{
    if (!array_reserve(ids, length, err))
        return false;
    size_t end = text.size;
    for (size_t count = 0; end > 0 && count < length; count++) {
        end = previous_character(text, end);
        ids->items[ids->count++] = place_in_alphabet(character_at(text, end));
    }
    *truncated = end > 0;
    return true;
}

bool locate_characters(str text, size_t length, located_tokens *tokens, error *err)
{
    for (size_t end = text.size, start; end > 0 && length-- > 0; end = start) {
        start = previous_character(text, end);
        const bool known = place_in_alphabet(character_at(text, start)) < ALPHABET_SIZE;
        if (!array_push(tokens, ((located_token){{start, end}, known}), err))
            return false;
    }
    return true;
}

/* Each returns the next free row of x. */
static size_t place_text(const example *text, size_t read, bool own_rows, tensor x, size_t next,
                         size_t *places)
{
    for (size_t i = 0; i < text->count; i++) {
        const size_t character = (size_t)text->ids[i];
        if (own_rows && character < ALPHABET_SIZE)
            tensor_row(x, next)[character] = 1;
        if (i < read)
            places[i] = own_rows ? next : character;
        next += own_rows;
    }
    return next;
}

static size_t place_row(const example *row, size_t numeric, tensor x, size_t next, size_t *places)
{
    memcpy(tensor_row(x, next), row->ids, numeric * sizeof *x.data);
    for (size_t i = 0; i < row->count; i++)
        if (i < numeric)
            places[i] = next++;
        else if (row->ids[i] >= 0)
            places[row->ids[i]] = 0;
    return next;
}

/* The first rows, which all examples share, are the identity matrix and a row of zeros. */
feature_map lay_out_input(pass *p, input_layout how, const example *examples, size_t count,
                          const float *shift, size_t *fixed_rows)
{
    const size_t channels = how.table ? 1 : ALPHABET_SIZE, zeros = channels;
    size_t rows = *fixed_rows = zeros + 1;
    for (size_t s = 0; s < count; s++)
        rows += how.table ? how.numeric : shift ? examples[s].count : 0;
    const tensor x = tensor_zeros(p, rows, channels);
    size_t *places = pass_alloc(p, count, how.length * sizeof *places);
    const feature_map laid_out = {x, {places, count, how.length}};
    if (p->failed)
        return laid_out;

    for (size_t i = 0; i < channels; i++)
        tensor_row(x, i)[i] = 1;
    for (size_t s = 0, next = *fixed_rows; s < count; s++, places += how.length) {
        for (size_t i = 0; i < how.length; i++)
            places[i] = zeros;
        next = how.table ? place_row(&examples[s], how.numeric, x, next, places)
                         : place_text(&examples[s], how.read, shift, x, next, places);
    }
    if (shift)
        add_scaled(tensor_row(x, *fixed_rows), 1, shift, (rows - *fixed_rows) * channels);
    return laid_out;
}
