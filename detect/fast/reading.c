#include "detect/fast/reading.h"

#include <utf8proc.h>

#include "base/utf8.h"

/* So many bytes from the end that the victim starts at, and the rest of a word of usual size. */
static span from_its_end(const victim *v, str text, size_t size)
{
    enum { WORD_BYTES = 128 };
    const bool backwards = victim_classifier(v)->alphabet;
    size_t cut = backwards ? text.size - size : size;
    for (size_t extra = 0; cut > 0 && cut < text.size; extra++) {
        const unsigned char byte = (unsigned char)text.data[cut];
        if (byte <= ' ' || (extra >= WORD_BYTES && (byte & 0xC0) != 0x80))
            break;
        cut = backwards ? cut - 1 : cut + 1;
    }
    return backwards ? (span){cut, text.size} : (span){0, cut};
}

static bool find_part(victim *v, str text, size_t whole, bool truncated, span *part, error *err)
{
    size_t amount, least = truncated ? 0 : text.size;
    for (size_t most = text.size; least < most;) {
        const size_t middle = least + (most - least) / 2;
        *part = from_its_end(v, text, middle);
        if (!victim_reads(v, str_slice(text, part->start, part->end), &amount, err))
            return false;
        if (amount < whole)
            least = middle + 1;
        else
            most = middle;
    }
    *part = from_its_end(v, text, least);
    return true;
}

static bool is_unseen(int32_t c)
{
    const utf8proc_property_t *about = utf8proc_get_property(c);
    switch (about->category) {
    case UTF8PROC_CATEGORY_CC:
        return !is_whitespace(c);
    case UTF8PROC_CATEGORY_CF:
    case UTF8PROC_CATEGORY_CO:
    case UTF8PROC_CATEGORY_CN:
        return true;
    default:
        return about->ignorable || c == REPLACEMENT_CHARACTER;
    }
}

static size_t skip_unseen(str text, size_t at)
{
    for (size_t next = at; next < text.size && is_unseen(utf8_next(text, &next));)
        at = next;
    return at;
}

bool take_reading(victim *v, str text, bool truncated, arena *memory, reading *out, error *err)
{
    size_t amount, size = 0;
    if (!victim_reads(v, text, &amount, err) ||
        !find_part(v, text, amount, truncated, &out->part, err))
        return false;
    text = str_slice(text, out->part.start, out->part.end);
    char *visible = arena_alloc(memory, text.size, 1, err);
    for (size_t at = 0, next; visible && (next = at = skip_unseen(text, at)) < text.size;
         at = next) {
        utf8_next(text, &next);
        memcpy(visible + size, text.data + at, next - at);
        size += next - at;
    }
    out->visible = (str){visible, size};
    out->most_tokens = 4 * amount + 128;
    return visible;
}

static void walk_to(str text, size_t in_visible, reading_place *place)
{
    while (place->in_visible < in_visible) {
        const size_t start = place->in_text = skip_unseen(text, place->in_text);
        utf8_next(text, &place->in_text);
        place->in_visible += place->in_text - start;
    }
}

span locate_visible(str text, const reading *r, span visible, reading_place *place)
{
    text.size = r->part.end;
    walk_to(text, visible.start, place);
    const size_t start = place->in_text;
    walk_to(text, visible.end, place);
    return (span){start, place->in_text = skip_unseen(text, place->in_text)};
}
