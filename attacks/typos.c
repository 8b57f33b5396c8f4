/* The transformations that change one character of a word. */
#include <uchar.h>

#include "attacks/transformations.h"
#include "base/numbers.h"
#include "text/characters.h"

enum { LONGEST_CHARACTER = 4 };

typedef struct {
    proposals *proposals;
    const transformation *how;
    size_t length;
    int32_t characters[LONGEST_TYPED_WORD];
    size_t starts[LONGEST_TYPED_WORD + 1];
} spelling;

/* Proposes the word with `first` and `second`, unless 0, for `removed` characters at `at`. */
static bool splice(const spelling *s, size_t at, size_t removed, int32_t first, int32_t second,
                   error *err)
{
    const str word = s->proposals->place.replacement;
    const str rest = str_slice(word, s->starts[at + removed], word.size);
    char typo[(LONGEST_TYPED_WORD + 1) * LONGEST_CHARACTER];
    uint8_t *end = mempcpy(typo, word.data, s->starts[at]);
    end += first ? utf8proc_encode_char(first, end) : 0;
    end += second ? utf8proc_encode_char(second, end) : 0;
    end = mempcpy(end, rest.data, rest.size);
    return propose(s->proposals, (str){typo, (size_t)((char *)end - typo)}, 1, err);
}

typedef struct {
    bool (*make)(const spelling *s, size_t at, error *err);
    size_t width;    /* of the characters that it looks at */
    size_t shortest; /* word that it applies to */
} typo_kind;

static bool make_typos(proposals *p, const transformation *how, typo_kind kind, error *err)
{
    const str word = p->place.replacement;
    spelling s = {.proposals = p, .how = how};
    for (size_t at = 0; at < word.size; s.starts[++s.length] = at) {
        if (s.length == LONGEST_TYPED_WORD)
            return true;
        s.characters[s.length] = utf8_next(word, &at);
    }
    const size_t spared = how->interior ? 2 : 0, first = spared / 2;
    if (s.length < max_size(kind.shortest, kind.width + spared))
        return true;
    const size_t places = s.length - spared - kind.width + 1;
    if (!how->everywhere)
        return kind.make(&s, first + rng_below(&p->random, places), err);
    for (size_t i = 0; i < places; i++)
        if (!kind.make(&s, first + i, err))
            return false;
    return true;
}

static int32_t draw_letter(const spelling *s)
{
    const char *letters = s->how->letters ?: "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    return letters[rng_below(&s->proposals->random, strlen(letters))];
}

static bool insert_at(const spelling *s, size_t at, error *err)
{
    return splice(s, at, 0, draw_letter(s), 0, err);
}

static bool delete_at(const spelling *s, size_t at, error *err)
{
    return splice(s, at, 1, 0, 0, err);
}

static bool substitute_at(const spelling *s, size_t at, error *err)
{
    return splice(s, at, 1, draw_letter(s), 0, err);
}

static bool transpose_at(const spelling *s, size_t at, error *err)
{
    return splice(s, at, 2, s->characters[at + 1], s->characters[at], err);
}

static bool adjacent_keys_at(const spelling *s, size_t at, error *err)
{
    /* Around a to z on a QWERTY keyboard, as TextAttack counts them. */
    static const char around[26][8] = {
        "qwszx",   "vghn",   "xdfv",  "werfcxs", "wsdfr", "ertgvcd", "rtyhbvd", "tyugjbn", "ujklo",
        "yuikmnh", "uiolmj", "iopk",  "njk",     "bhjm",  "iklp",    "ol",      "was",     "edfgt",
        "qweadzx", "rfghy",  "yhjki", "cfgb",    "qeasd", "sdzc",    "tghju",   "asx",
    };
    const int32_t c = s->characters[at];
    const bool capital = is_between(c, 'A', 'Z');
    if (!capital && !is_between(c, 'a', 'z'))
        return true;
    for (const char *key = around[c - (capital ? 'A' : 'a')]; *key; key++)
        if (!splice(s, at, 1, capital ? *key - 'a' + 'A' : *key, 0, err))
            return false;
    return true;
}

int32_t homoglyph_of(int32_t c)
{
    static const char32_t letters[] = U"ɑЬϲԁе𝚏ɡհіϳ𝒌ⅼｍոорԛⲅѕ𝚝սѵԝ×уᴢ", digits[] = U"OlᒿƷᏎƼб𝟕Ȣ৭";
    if (is_between(c, 'a', 'z'))
        return (int32_t)letters[c - 'a'];
    if (is_between(c, '0', '9'))
        return (int32_t)digits[c - '0'];
    return c == '-' ? U'˗' : c == '\'' ? '`' : 0;
}

static bool homoglyph_at(const spelling *s, size_t at, error *err)
{
    const int32_t twin = homoglyph_of(s->characters[at]);
    return !twin || splice(s, at, 1, twin, 0, err);
}

/* A space, a non-joiner and a joiner, between two characters. */
static bool zero_widths_at(const spelling *s, size_t at, error *err)
{
    for (int32_t c = 0x200B; c <= 0x200D; c++)
        if (!splice(s, at + 1, 0, c, 0, err))
            return false;
    return true;
}

#define TYPO(name, ...)                                            \
    bool name(proposals *p, const transformation *how, error *err) \
    {                                                              \
        return make_typos(p, how, (typo_kind){__VA_ARGS__}, err);  \
    }

TYPO(insert_character, insert_at, .width = 1, .shortest = 2)
TYPO(delete_character, delete_at, .width = 1, .shortest = 2)
TYPO(substitute_character, substitute_at, .width = 1, .shortest = 2)
TYPO(transpose_characters, transpose_at, .width = 2)
TYPO(swap_adjacent_key, adjacent_keys_at, .width = 1, .shortest = 2)
TYPO(swap_homoglyph, homoglyph_at, .width = 1)
TYPO(insert_zero_width, zero_widths_at, .width = 2)
