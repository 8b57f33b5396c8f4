#include "text/pretokenizer.h"

#include "base/numbers.h"
#include "text/characters.h"

enum { METASPACE_CHARACTER = 0x2581 };

/* is_whitespace, without the call for most of ASCII. */
static inline bool is_space(int32_t c)
{
    return c == ' ' || (!is_between(c, '!', '~') && is_whitespace(c));
}

static inline bool continues_bert_word(int32_t c)
{
    return is_between(c, 'a', 'z') || (!is_space(c) && !is_punctuation(c));
}

str next_bert_word(str text, size_t *at)
{
    const size_t start = skip_while(text, *at, is_space);
    *at = skip_while(text, start, continues_bert_word);
    if (*at == start && start < text.size)
        utf8_next(text, at);
    return str_slice(text, start, *at);
}

static inline bool is_other(int32_t c)
{
    return !is_space(c) && !is_letter(c) && !is_number(c);
}

static size_t contraction_size(str text)
{
    static const char *const contractions[] = {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"};
    for (size_t i = 0; text.data[0] == '\'' && i < COUNT_OF(contractions); i++)
        if (str_starts_with(text, contractions[i]))
            return strlen(contractions[i]);
    return 0;
}

static size_t byte_level_word_size(str text)
{
    const size_t contraction = contraction_size(text);
    if (contraction > 0)
        return contraction;

    size_t second = text.data[0] == ' ' && text.size > 1;
    const int32_t first = utf8_next(text, &second);
    if (is_letter(first))
        return skip_while(text, second, is_letter);
    if (is_number(first))
        return skip_while(text, second, is_number);
    if (!is_space(first))
        return skip_while(text, second, is_other);

    /* A run of whitespace leaves its last character to what follows. */
    const size_t end = skip_while(text, second, is_space), last = previous_character(text, end);
    return end < text.size && last > 0 ? last : end;
}

str next_byte_level_word(str text, size_t *at)
{
    const size_t start = *at;
    if (start < text.size)
        *at += byte_level_word_size(str_slice(text, start, text.size));
    return str_slice(text, start, *at);
}

static inline bool continues_metaspace_word(int32_t c)
{
    return !is_space(c) && c != METASPACE_CHARACTER;
}

str next_metaspace_word(str text, size_t *at)
{
    const size_t start = *at = skip_while(text, *at, is_space);
    if (start < text.size)
        utf8_next(text, at);
    *at = skip_while(text, *at, continues_metaspace_word);
    return str_slice(text, start, *at);
}
