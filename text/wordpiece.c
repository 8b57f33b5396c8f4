#include "text/wordpiece.h"

#include "text/characters.h"

enum { PREFIX_BYTES = sizeof WORDPIECE_PREFIX - 1 };

static bool is_too_long(str word)
{
    if (word.size <= WORDPIECE_MAX_CHARACTERS || word.size > WORDPIECE_MAX_BYTES)
        return word.size > WORDPIECE_MAX_BYTES;
    size_t characters = 0;
    for (size_t at = 0; at < word.size; characters++)
        utf8_next(word, &at);
    return characters > WORDPIECE_MAX_CHARACTERS;
}

/* Shortens *text to the longest token that it starts with, which has more than `prefix` bytes. */
static int32_t longest_token(const vocabulary *v, str *text, size_t prefix)
{
    if (text->size > v->longest)
        text->size = previous_character(*text, v->longest + 1);
    for (; text->size > prefix; text->size = previous_character(*text, text->size)) {
        const int32_t id = map_get(&v->ids, *text);
        if (id != MAP_ABSENT)
            return id;
    }
    return MAP_ABSENT;
}

bool wordpiece_encode(const vocabulary *v, int32_t unknown_id, str word, id_array *ids, error *err)
{
    if (is_too_long(word))
        return array_push(ids, unknown_id, err);

    const size_t first_id = ids->count;
    char continuation[PREFIX_BYTES + WORDPIECE_MAX_BYTES];
    for (size_t at = 0; at < word.size;) {
        str token = str_slice(word, at, word.size);
        const size_t prefix = at > 0 ? PREFIX_BYTES : 0;
        if (prefix > 0) {
            memcpy(mempcpy(continuation, WORDPIECE_PREFIX, prefix), token.data, token.size);
            token = (str){continuation, prefix + token.size};
        }
        const int32_t id = longest_token(v, &token, prefix);
        if (id == MAP_ABSENT) {
            ids->count = first_id;
            return array_push(ids, unknown_id, err);
        }
        if (!array_push(ids, id, err))
            return false;
        at += token.size - prefix;
    }
    return true;
}
