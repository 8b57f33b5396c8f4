#include "text/word_list.h"

#include <xxhash.h>

#include "base/each.h"
#include "base/numbers.h"
#include "io/file.h"
#include "io/lines.h"
#include "io/npy.h"
#include "text/characters.h"

static const char UNKNOWN_MARKER[] = "[UNK]", PADDING_MARKER[] = "[PAD]";

enum { MARKER_BYTES = sizeof UNKNOWN_MARKER - 1 };

/* ---- Reading texts ---- */

bool is_marker(str word)
{
    return str_is(word, UNKNOWN_MARKER) || str_is(word, PADDING_MARKER);
}

/* Where the word at `start` ends. *plain says that lowering its case would change nothing. */
static size_t word_end(const word_list *l, str text, size_t start, bool *plain)
{
    *plain = true;
    for (size_t at = start;;) {
        while (at < text.size && is_between(text.data[at], 'a', 'z'))
            at++;
        if (at == text.size || text.data[at] == ' ')
            return at;
        size_t next = at;
        const int32_t c = utf8_next(text, &next);
        if (c == '[' && is_marker(str_slice(text, at, min_size(at + MARKER_BYTES, text.size))))
            return at == start ? at + MARKER_BYTES : at;
        if (l->splits_punctuation && is_punctuation(c))
            return at == start ? next : at;
        if (!is_between(c, '!', '~') && is_whitespace(c))
            return at;
        *plain &= c < 0x80 && !is_between(c, 'A', 'Z');
        at = next;
    }
}

bool word_list_next(const word_list *l, word_cursor *c, str *word, error *err)
{
    static const normalizer lower_case = {.rules.lowercase = true};
    bool plain;
    size_t end;
    while ((end = word_end(l, c->text, c->at, &plain)) == c->at && end < c->text.size)
        utf8_next(c->text, &c->at);
    *word = str_slice(c->text, c->at, end);
    c->start = c->at;
    c->at = end;
    return plain || normalize(&lower_case, &c->scratch, word, err);
}

static int32_t id_of(const word_list *l, str word)
{
    const int32_t id = map_get(&l->words.ids, word);
    return id != MAP_ABSENT ? id : str_is(word, PADDING_MARKER) ? l->padding : l->unknown;
}

bool word_list_read(const word_list *l, str text, size_t most, id_array *ids, bool *truncated,
                    error *err)
{
    word_cursor c = {.text = text};
    str word = {};
    bool ok = array_reserve(ids, most, err);
    for (; ok && (ok = word_list_next(l, &c, &word, err)) && word.size > 0 && most > 0; most--)
        ids->items[ids->count++] = id_of(l, word);
    *truncated = word.size > 0;
    normalizer_scratch_free(&c.scratch);
    return ok;
}

bool word_list_locate(const word_list *l, str text, size_t most, located_tokens *tokens, error *err)
{
    word_cursor c = {.text = text};
    str word;
    bool ok = true;
    while (ok && most-- > 0 && (ok = word_list_next(l, &c, &word, err)) && word.size > 0) {
        const int32_t id = id_of(l, word);
        const located_token token = {{c.start, c.at}, id != l->unknown && id != l->padding};
        ok = array_push(tokens, token, err);
    }
    normalizer_scratch_free(&c.scratch);
    return ok;
}

/* ---- Making a list ---- */

static bool find_or_append(vocabulary *v, str word, int32_t *id, error *err)
{
    if ((*id = map_get(&v->ids, word)) != MAP_ABSENT)
        return true;
    *id = (int32_t)v->tokens.count;
    return vocabulary_append(v, word, err);
}

static bool add_special_words(word_list *l, error *err)
{
    return find_or_append(&l->words, str_of("<oov>"), &l->unknown, err) &&
           find_or_append(&l->words, str_of("<pad>"), &l->padding, err);
}

typedef struct {
    size_t count;
    int32_t id;
} word_count;

typedef struct {
    vocabulary seen;
    ARRAY(word_count) counts; /* by id, until they are sorted */
} census;

/* A word that first occurs after millions of others is too rare to matter. */
static bool count_word(census *c, str word, error *err)
{
    const int32_t id = c->counts.items ? map_get(&c->seen.ids, word) : MAP_ABSENT;
    if (id != MAP_ABSENT) {
        c->counts.items[id].count++;
        return true;
    }
    const word_count first = {1, (int32_t)c->counts.count};
    return word.size > TOKEN_MAX_BYTES || is_marker(word) || first.id == VOCABULARY_MAX_TOKENS ||
           (vocabulary_append(&c->seen, word, err) && array_push(&c->counts, first, err));
}

static bool count_words(const word_list *l, census *c, str text, error *err)
{
    word_cursor cursor = {.text = text};
    str word;
    bool ok = true;
    while (ok && (ok = word_list_next(l, &cursor, &word, err)) && word.size > 0)
        ok = count_word(c, word, err);
    normalizer_scratch_free(&cursor.scratch);
    return ok;
}

static int most_frequent_first(const void *left, const void *right)
{
    const word_count *a = left, *b = right;
    return a->count == b->count ? a->id - b->id : a->count < b->count ? 1 : -1;
}

bool word_list_collect(word_list *l, const str *texts, size_t count, size_t least_count,
                       size_t most, error *err)
{
    census c = {};
    bool ok = add_special_words(l, err);
    for (size_t i = 0; ok && i < count; i++)
        ok = count_words(l, &c, texts[i], err);
    if (c.counts.count > 0)
        qsort(c.counts.items, c.counts.count, sizeof *c.counts.items, most_frequent_first);
    int32_t id;
    for (size_t i = 0; ok && i < c.counts.count && l->words.tokens.count < most; i++)
        ok = c.counts.items[i].count < least_count ||
             find_or_append(&l->words, c.seen.tokens.items[c.counts.items[i].id], &id, err);
    array_free(&c.counts);
    vocabulary_free(&c.seen);
    return ok;
}

/* ---- Files ---- */

bool word_list_load_lines(word_list *l, const char *path, error *err)
{
    line_reader r;
    text_line line;
    bool ok = lines_open(&r, path, err);
    for (size_t row = 1; ok; row++, lines_forget(&r)) {
        if ((ok = lines_next(&r, &line, err)) && line.whole.size == 0)
            break;
        ok = (ok && vocabulary_append(&l->words, line.text, err)) || FAIL_AT_ROW(err, &r, row);
    }
    lines_close(&r);
    return ok && add_special_words(l, err);
}

bool word_list_load_npy(word_list *l, const char *path, error *err)
{
    str file;
    if (!file_map(path, &file, err))
        return false;
    npy_strings list;
    buffer word = {};
    bool ok = npy_strings_read(file, &list, err) && vocabulary_reserve(&l->words, list.count, err);
    for (size_t i = 0; ok && i < list.count; i++)
        ok = (npy_string_at(&list, i, &word, err) &&
              vocabulary_append(&l->words, buffer_str(&word), err)) ||
             FAIL_AT(err, "word %zu", i + 1);
    array_free(&word);
    file_unmap(&file);
    return (ok && add_special_words(l, err)) || FAIL_AT(err, "%s", path);
}

bool word_list_write(const word_list *l, buffer *out, error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < l->words.tokens.count; i++)
        ok = buffer_append(out, l->words.tokens.items[i], err) &&
             buffer_append(out, str_of("\n"), err);
    return ok;
}

uint64_t word_list_hash(const word_list *l)
{
    uint64_t hash = l->splits_punctuation;
    ARRAY_EACH (w, &l->words.tokens)
        hash = XXH3_64bits_withSeed(w->data, w->size, hash);
    return hash;
}

void word_list_free(word_list *l)
{
    vocabulary_free(&l->words);
}
