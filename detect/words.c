#include "detect/words.h"

#include "base/utf8.h"

/* Python's \s, which the paper's code uses, also counts the four ASCII separators. */
static bool separates(int32_t code_point)
{
    return is_whitespace(code_point) || (code_point >= 0x1C && code_point <= 0x1F);
}

bool next_word(str text, word *w)
{
    size_t at = w->end;
    w->space = w->start = at;
    while (at < text.size && separates(utf8_next(text, &at))) {
        w->space = w->start;
        w->start = at;
    }
    for (w->end = at; at < text.size && !separates(utf8_next(text, &at));)
        w->end = at;
    return w->start < w->end;
}

size_t count_words(str text)
{
    size_t count = 0;
    for (word w = {}; next_word(text, &w);)
        count++;
    return count;
}

static bool is_ascii_letter(char c)
{
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static bool has_bracketed_name(str token)
{
    for (size_t open = 0; open < token.size; open++) {
        size_t close = open + 1;
        while (token.data[open] == '[' && close < token.size && is_ascii_letter(token.data[close]))
            close++;
        if (close > open + 1 && close < token.size && token.data[close] == ']')
            return true;
    }
    return false;
}

bool append_fill(const tokenizer *t, int32_t id, buffer *out, error *err)
{
    const size_t start = out->count;
    if (!tokenizer_decode(t, id, out, err))
        return false;
    size_t end = start;
    for (size_t i = start; i < out->count; i++)
        if (out->items[i] != ' ')
            out->items[end++] = out->items[i];

    const str token = str_slice(buffer_str(out), start, end);
    const bool deletes = str_starts_with(token, "##") || has_bracketed_name(token);
    out->count = deletes ? start : end;
    return buffer_append(out, str_of(deletes ? " " : ""), err);
}
