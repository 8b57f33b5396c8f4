#include "attacks/attacked_text.h"

#include "text/characters.h"

static bool is_inner_mark(int32_t c)
{
    return c == '\'' || c == '-' || c == '_' || c == '*' || c == '@';
}

/* The last three are the homoglyphs that are neither letters nor digits. */
static bool is_word_character(int32_t c)
{
    return is_letter(c) || is_number(c) || c == '`' || c == U'×' || c == U'˗';
}

/* TextAttack cuts a word at each accent or vowel sign that is a code point of its own. */
static bool is_combining(int32_t c)
{
    return c >= 0x80 && is_mark(c);
}

span next_attackable_word(str text, size_t *at)
{
    span word = {0, 0};
    while (*at < text.size) {
        const size_t here = *at;
        const int32_t c = utf8_next(text, at);
        const bool begun = word.end > 0;
        if (is_word_character(c) || (begun && is_combining(c)))
            word = (span){begun ? word.start : here, *at};
        else if (begun && !is_inner_mark(c))
            break;
    }
    return word;
}

bool attacked_open(attacked_text *t, str original, const partner *fixed, error *err)
{
    *t = (attacked_text){.original = original, .partner = fixed};
    size_t at = 0;
    for (span word; (word = next_attackable_word(original, &at)).end > 0;)
        if (!array_push(&t->words, word, err))
            return false;
    return buffer_append(&t->current, original, err);
}

void attacked_free(attacked_text *t)
{
    array_free(&t->words);
    array_free(&t->changes);
    array_free(&t->current);
}

size_t attacked_place(const attacked_text *t, size_t original_place)
{
    size_t place = original_place;
    for (size_t i = 0; i < t->changes.count && t->changes.items[i].end <= original_place; i++) {
        const change *c = &t->changes.items[i];
        place = place + c->replacement.size - (c->end - c->start);
    }
    return place;
}

edit attacked_whole(const attacked_text *t)
{
    return (edit){.base = buffer_str(&t->current), .partner = t->partner};
}

edit attacked_edit(const attacked_text *t, span part, str replacement)
{
    edit e = attacked_whole(t);
    e.start = attacked_place(t, part.start);
    e.end = e.start + (part.end - part.start);
    e.replacement = replacement;
    return e;
}

bool attacked_change(attacked_text *t, span part, str replacement, error *err)
{
    const edit e = attacked_edit(t, part, replacement);
    buffer next = {};
    if (!array_reserve(&t->changes, 1, err) || !edit_apply(&e, &next, err)) {
        array_free(&next);
        return false;
    }
    array_free(&t->current);
    t->current = next;

    size_t i = t->changes.count++;
    for (; i > 0 && t->changes.items[i - 1].end > part.start; i--)
        t->changes.items[i] = t->changes.items[i - 1];
    t->changes.items[i] = (change){part.start, part.end, replacement};

    size_t was = 0, is = 0;
    for (change *c = t->changes.items; c < t->changes.items + t->changes.count; was = c++->end) {
        is += c->start - was;
        c->replacement.data = t->current.items + is;
        is += c->replacement.size;
    }
    return true;
}

size_t attacked_changed_words(const attacked_text *t)
{
    size_t changed = 0, c = 0;
    for (size_t w = 0; w < t->words.count; w++) {
        while (c < t->changes.count && t->changes.items[c].end <= t->words.items[w].start)
            c++;
        changed += c < t->changes.count && t->changes.items[c].start < t->words.items[w].end;
    }
    return changed;
}
