#include "text/normalizer.h"

#include "base/numbers.h"
#include "text/characters.h"

enum {
    LONGEST_DECOMPOSITION = 18, /* U+FDFA's */
    CAPITAL_I_WITH_DOT = 0x130,
    COMBINING_DOT = 0x307,
};

static bool is_cjk_ideograph(int32_t c)
{
    static const int32_t blocks[][2] = {
        {0x3400, 0x4DBF},   {0x4E00, 0x9FFF},   {0xF900, 0xFAFF},   {0x20000, 0x2A6DF},
        {0x2A700, 0x2B81F}, {0x2B920, 0x2CEAF}, {0x2F800, 0x2FA1F},
    };
    for (size_t i = 0; i < COUNT_OF(blocks) && c >= blocks[i][0]; i++)
        if (c <= blocks[i][1])
            return true;
    return false;
}

static bool is_unclean(int32_t c)
{
    if (c == '\t' || c == '\n' || c == '\r')
        return false;
    return c == REPLACEMENT_CHARACTER ||
           in_categories(c, UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CO);
}

static bool append_cased(character_rules rules, int32_t c, buffer *out, error *err)
{
    if (!rules.lowercase)
        return utf8_append(out, c, err);
    return utf8_append(out, utf8proc_tolower(c), err) &&
           (c != CAPITAL_I_WITH_DOT || utf8_append(out, COMBINING_DOT, err));
}

/* Marks are not put in canonical order: all that could move are dropped, but for a few spacing
 * marks under strip_accents. */
static bool append_stripped(character_rules rules, int32_t c, buffer *out, error *err)
{
    if (!rules.strip_accents && !rules.strip_marks)
        return append_cased(rules, c, out, err);

    int32_t parts[LONGEST_DECOMPOSITION];
    const utf8proc_option_t form = UTF8PROC_DECOMPOSE | (rules.strip_marks ? UTF8PROC_COMPAT : 0);
    const size_t count = (size_t)utf8proc_decompose_char(c, parts, COUNT_OF(parts), form, nullptr);
    for (size_t i = 0; i < min_size(count, COUNT_OF(parts)); i++) {
        const bool dropped = rules.strip_marks
                                 ? is_mark(parts[i])
                                 : utf8proc_category(parts[i]) == UTF8PROC_CATEGORY_MN;
        if (!dropped && !append_cased(rules, parts[i], out, err))
            return false;
    }
    return true;
}

/* Appends the normal form of what stands at *at, and moves past it. */
static bool append_next(character_rules rules, str text, size_t *at, buffer *out, error *err)
{
    const int32_t c = utf8_next(text, at);
    if (rules.clean && is_unclean(c))
        return true;
    if (rules.clean && is_whitespace(c))
        return utf8_append(out, ' ', err);
    if (rules.space_cjk && is_cjk_ideograph(c))
        return utf8_append(out, ' ', err) && append_stripped(rules, c, out, err) &&
               utf8_append(out, ' ', err);
    if (rules.fold_quotes && (c == '`' || c == '\'') && *at < text.size && text.data[*at] == c) {
        ++*at;
        return utf8_append(out, '"', err);
    }
    return append_stripped(rules, c, out, err);
}

/* Copies the ASCII that needs at most a change of case, and returns its size. */
static size_t copy_plain(character_rules rules, str text, char *out)
{
    const char to_lower = rules.lowercase ? 'a' - 'A' : 0;
    size_t size = 0;
    for (; size < text.size; size++) {
        const char c = text.data[size];
        if (!is_between(c, ' ', '~') || (rules.fold_quotes && (c == '`' || c == '\'')))
            break;
        out[size] = (char)(c + (is_between(c, 'A', 'Z') ? to_lower : 0));
    }
    return size;
}

static bool apply_rules(character_rules rules, str text, buffer *out, error *err)
{
    for (size_t at = 0; at < text.size;) {
        const str rest = str_slice(text, at, text.size);
        if (!array_reserve(out, rest.size, err))
            return false;
        const size_t copied = copy_plain(rules, rest, out->items + out->count);
        out->count += copied;
        at += copied;
        if (at < text.size && !append_next(rules, text, &at, out, err))
            return false;
    }
    return true;
}

bool normalize(const normalizer *n, normalizer_scratch *scratch, str *text, error *err)
{
    scratch->after_rules.count = scratch->after_map.count = 0;
    if (memcmp(&n->rules, &(character_rules){}, sizeof n->rules) != 0) {
        if (!apply_rules(n->rules, *text, &scratch->after_rules, err))
            return false;
        *text = buffer_str(&scratch->after_rules);
    }
    if (n->map.bytes.count > 0) {
        if (!charsmap_apply(&n->map, *text, &scratch->after_map, err))
            return false;
        *text = buffer_str(&scratch->after_map);
    }
    return true;
}

void normalizer_scratch_free(normalizer_scratch *scratch)
{
    array_free(&scratch->after_rules);
    array_free(&scratch->after_map);
}
