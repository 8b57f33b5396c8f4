/* Synonyms from a file with a word and its synonyms on each line. A word may have many lines. */
#include "base/map.h"
#include "lexicon/source.h"

enum { MOST_SYNONYMS_OF_A_WORD = 1000 };

typedef struct {
    str synonyms;    /* between tabs */
    int32_t earlier; /* the word's row before this one, or MAP_ABSENT */
    size_t total;    /* of the word's synonyms, up to and with this row */
} table_row;

typedef struct {
    thesaurus base;
    arena memory;
    ARRAY(table_row) rows; /* only those with a synonym */
    string_map last_rows;  /* by the word in lower case and NFC */
    uint64_t hash;         /* of the lines */
} synonym_table;

/* The next field that is not blank; empty if there is none. */
static str take_word(str *rest)
{
    str word = {"", 0};
    while (word.size == 0 && rest->size > 0)
        word = trimmed(str_take_until(rest, '\t'));
    return word;
}

static bool add_row(void *table, str line, error *err)
{
    synonym_table *t = table;
    t->hash = hash_onto(t->hash, line);
    const str word = take_word(&line);
    size_t count = 0;
    bool too_long = false;
    for (str rest = line, next; (next = take_word(&rest)).size > 0; count++)
        too_long |= next.size > WORD_MAX_BYTES;
    if (count == 0)
        return true;

    word_room room;
    str key = composed(lower_case(word, &room), &room);
    if (too_long || key.size > WORD_MAX_BYTES)
        return FAIL(err, ERROR_FORMAT, "a word is longer than the limit of %d bytes",
                    WORD_MAX_BYTES);
    table_row row = {line, map_get(&t->last_rows, key), count};
    if (row.earlier != MAP_ABSENT)
        row.total += t->rows.items[row.earlier].total;
    if (row.total > MOST_SYNONYMS_OF_A_WORD)
        return FAIL(err, ERROR_FORMAT, "\"%.*s\" has more than the limit of %d synonyms",
                    STR_ARGS(word), MOST_SYNONYMS_OF_A_WORD);
    key.data = str_equal(key, word) ? word.data : arena_copy(&t->memory, key, err);
    return key.data && map_put(&t->last_rows, key, (int32_t)t->rows.count, err) &&
           array_push(&t->rows, row, err);
}

static bool offer_up_to(const synonym_table *t, int32_t last, const synonym_search *search,
                        error *err)
{
    if (last == MAP_ABSENT)
        return true;
    const table_row *row = &t->rows.items[last];
    bool ok = offer_up_to(t, row->earlier, search, err);
    for (str rest = row->synonyms, word; ok && (word = take_word(&rest)).size > 0;)
        ok = search_offer(search, (synonym){word, 1}, err);
    return ok;
}

static bool find(const thesaurus *base, const synonym_search *search, error *err)
{
    const synonym_table *t = (const synonym_table *)base;
    word_room room;
    return offer_up_to(t, map_get(&t->last_rows, composed(search->lower, &room)), search, err);
}

static uint64_t fingerprint(const thesaurus *base)
{
    return ((const synonym_table *)base)->hash;
}

static void release(thesaurus *base)
{
    synonym_table *t = (synonym_table *)base;
    map_free(&t->last_rows);
    array_free(&t->rows);
    arena_free(&t->memory);
}

thesaurus *thesaurus_open_table(const char *path, thesaurus_kind kind, error *err)
{
    synonym_table *t = thesaurus_new(sizeof *t, (thesaurus){kind, find, fingerprint, release}, err);
    const bool ok =
        t && read_each_line(path, &t->memory, add_row, t, err) &&
        (t->rows.count > 0 ||
         FAIL(err, ERROR_FORMAT,
              "%s: no synonyms: expected lines of a word and its synonyms, between tabs", path));
    return thesaurus_if(ok, (thesaurus *)t);
}
