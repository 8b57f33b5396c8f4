/* Stored as a 32-bit size in bytes, that much of a double-array trie, and the NUL-terminated
 * replacements that its leaves point to. */
#include "text/charsmap.h"

#include "io/binary.h"
#include "text/characters.h"

enum { UNIT_BYTES = 4, HAS_LEAF = 1 << 8, WIDE_OFFSET = 1 << 9, LONGEST_CLUSTER = 5 };

/* It bounds how much a text can grow. NFKC's longest, for U+FDFA, has 33 bytes. */
enum { REPLACEMENT_MAX_BYTES = 64 };

/* Past the end, a unit that matches no byte and points to no replacement. */
static uint32_t unit_at(const charsmap *map, size_t at)
{
    if (at >= map->units.size / UNIT_BYTES)
        return UINT32_MAX;
    return (uint32_t)number_at(map->units, at * UNIT_BYTES, UNIT_BYTES);
}

static size_t offset_of(uint32_t unit)
{
    return (size_t)(unit >> 10) << (unit & WIDE_OFFSET ? 8 : 0);
}

/* The replacement for the shortest key that `text` starts with, or nullptr. */
static const char *look_up(const charsmap *map, str text)
{
    size_t at = offset_of(unit_at(map, 0));
    for (size_t i = 0; i < text.size && text.data[i]; i++) {
        const unsigned char byte = (unsigned char)text.data[i];
        at ^= byte;
        const uint32_t unit = unit_at(map, at);
        if ((unit & 0x800000FF) != byte)
            break;
        at ^= offset_of(unit);
        if (unit & HAS_LEAF) {
            const size_t start = unit_at(map, at) & 0x7FFFFFFF;
            return start < map->replacements.size ? &map->replacements.data[start] : nullptr;
        }
    }
    return nullptr;
}

static bool check_replacements(str all, error *err)
{
    if (!text_check(all, err))
        return FAIL(err, ERROR_FORMAT, "the precompiled map's replacements are not UTF-8");
    while (all.size > 0)
        if (str_take_until(&all, '\0').size > REPLACEMENT_MAX_BYTES)
            return FAIL(err, ERROR_FORMAT,
                        "the precompiled map has a replacement past the limit of %d bytes",
                        REPLACEMENT_MAX_BYTES);
    return true;
}

bool charsmap_load(charsmap *map, str bytes, error *err)
{
    if (!buffer_append(&map->bytes, bytes, err))
        return false;
    map->replacements = buffer_str(&map->bytes);
    if (!take_counted(&map->replacements, sizeof(uint32_t), &map->units, err))
        return FAIL_AT(err, "the precompiled map");
    if (!check_replacements(map->replacements, err))
        return false;

    /* CR and LF make one cluster. */
    for (size_t c = 0; c < sizeof map->keeps; c++)
        map->keeps[c] = c != '\r' && !look_up(map, (str){&(char){(char)c}, 1});
    return true;
}

void charsmap_free(charsmap *map)
{
    array_free(&map->bytes);
}

/* A character that something outside ASCII follows may be part of a longer cluster. */
static size_t skip_kept(const charsmap *map, str text, size_t at)
{
    const unsigned char *bytes = (const unsigned char *)text.data;
    size_t end = at;
    while (end < text.size && bytes[end] < 0x80 && map->keeps[bytes[end]])
        end++;
    return end - (end > at && end < text.size && bytes[end] >= 0x80);
}

static size_t skip_grapheme_cluster(str text, size_t at)
{
    int32_t state = 0, previous = utf8_next(text, &at);
    for (size_t next = at; next < text.size; at = next) {
        const int32_t c = utf8_next(text, &next);
        if (utf8proc_grapheme_break_stateful(previous, c, &state))
            break;
        previous = c;
    }
    return at;
}

static bool map_cluster(const charsmap *map, str cluster, buffer *out, error *err)
{
    const char *whole = cluster.size <= LONGEST_CLUSTER ? look_up(map, cluster) : nullptr;
    if (whole)
        return buffer_append(out, str_of(whole), err);

    for (size_t start = 0, end = 0; start < cluster.size; start = end) {
        utf8_next(cluster, &end);
        const str character = str_slice(cluster, start, end);
        const char *replacement = look_up(map, character);
        if (!buffer_append(out, replacement ? str_of(replacement) : character, err))
            return false;
    }
    return true;
}

bool charsmap_apply(const charsmap *map, str text, buffer *out, error *err)
{
    for (size_t start = 0, end; start < text.size; start = end) {
        end = skip_kept(map, text, start);
        const bool kept = end > start;
        if (!kept)
            end = skip_grapheme_cluster(text, start);
        const str part = str_slice(text, start, end);
        if (!(kept ? buffer_append(out, part, err) : map_cluster(map, part, out, err)))
            return false;
    }
    return true;
}
