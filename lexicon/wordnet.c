/* WordNet's database, as wndb(5) lays it out, looked up as NLTK does. The index files are sorted
 * and name senses by their offsets in the data files, so nothing is parsed until it is needed. */
#include "base/map.h"
#include "base/numbers.h"
#include "io/file.h"
#include "lexicon/source.h"

typedef struct {
    const char *ending, *replacement;
} suffix_rule;

enum { MOST_RULES = 9 };

static const struct {
    const char *name;
    suffix_rule rules[MOST_RULES + 1];
} categories[] = {
    // clang-format off
    {"noun", {{"s", ""}, {"ses", "s"}, {"ves", "f"}, {"xes", "x"}, {"zes", "z"}, {"ches", "ch"},
              {"shes", "sh"}, {"men", "man"}, {"ies", "y"}}},
    {"verb", {{"s", ""}, {"ies", "y"}, {"es", "e"}, {"es", ""}, {"ed", "e"}, {"ed", ""},
              {"ing", "e"}, {"ing", ""}}},
    {"adj", {{"er", ""}, {"est", ""}, {"er", "e"}, {"est", "e"}}},
    {"adv", {}},
    // clang-format on
};

/* The files of nouns, of verbs, of adjectives or of adverbs. */
typedef struct {
    const char *index_path;
    str index, data, exceptions;
    string_map irregular; /* an inflected form, to where its base forms start in `exceptions` */
} category;

typedef struct {
    thesaurus base;
    arena memory;
    category categories[COUNT_OF(categories)];
} wordnet;

static str line_from(str text, size_t at)
{
    str rest = str_slice(text, min_size(at, text.size), text.size);
    return str_take_until(&rest, '\n');
}

/* SIZE_MAX unless the next field is a number. */
static size_t take_number(str *rest, int base)
{
    const str field = str_take_until(rest, ' ');
    char digits[16] = {}, *end;
    memcpy(digits, field.data, min_size(field.size, sizeof digits - 1));
    const size_t number = strtoul(digits, &end, base);
    return field.size > 0 && (size_t)(end - digits) == field.size ? number : SIZE_MAX;
}

static void skip_fields(str *rest, size_t count)
{
    for (size_t i = 0; i < count && rest->size > 0; i++)
        str_take_until(rest, ' ');
}

/* What follows the lemma on its line; empty if it has none. The licence's lines, which come first,
 * start with a space. */
static str index_entry(str index, str lemma)
{
    for (size_t low = 0, high = lemma.size > 0 ? index.size : 0; low < high;) {
        size_t start = low + (high - low) / 2;
        while (start > low && index.data[start - 1] != '\n')
            start--;
        str line = line_from(index, start);
        const size_t end = start + line.size + 1;
        const str key = str_take_until(&line, ' ');
        const int order = memcmp(key.data, lemma.data, min_size(key.size, lemma.size));
        if (order == 0 && key.size == lemma.size)
            return line;
        if (order < 0 || (order == 0 && key.size < lemma.size))
            low = end;
        else
            high = start;
    }
    return (str){"", 0};
}

/* As TextAttack counts words: "Dr." and "well-off" are one, "a.m." and "hot_dog" are not. */
static bool is_one_word(str lemma)
{
    size_t words = 0;
    bool inside = false;
    for (size_t i = 0; i < lemma.size; i++) {
        const char c = lemma.data[i];
        if (c == '_')
            return false;
        if (c == '-' || c == '\'')
            continue;
        const bool parts = c == '.' || c == '/';
        words += !inside && !parts;
        inside = !parts;
    }
    return words == 1;
}

static bool damaged(const category *c, error *err)
{
    return FAIL(err, ERROR_FORMAT, "%s: damaged, or of another WordNet than the files beside it",
                c->index_path);
}

/* A sense is: offset, file number, type, a count, and so many pairs of a lemma and its id. */
static bool offer_sense(const category *c, size_t offset, const synonym_search *search, error *err)
{
    str line = line_from(c->data, offset);
    if (line.size == 0 || take_number(&line, 10) != offset)
        return damaged(c, err);
    skip_fields(&line, 2);
    for (size_t left = take_number(&line, 16); left > 0; left--) {
        str marked = str_take_until(&line, ' '); /* an adjective may have a mark: "galore(ip)" */
        const str lemma = str_take_until(&marked, '(');
        if (take_number(&line, 16) == SIZE_MAX)
            return damaged(c, err);
        if (is_one_word(lemma) && !search_offer(search, (synonym){lemma, 1}, err))
            return false;
    }
    return true;
}

/* An entry is: category, senses, a count and so many pointers, two more counts, the offsets. */
static bool offer_senses(const category *c, str lemma, const synonym_search *search, error *err)
{
    str entry = index_entry(c->index, lemma);
    if (entry.size == 0)
        return true;
    skip_fields(&entry, 1);
    const size_t senses = take_number(&entry, 10);
    skip_fields(&entry, take_number(&entry, 10));
    skip_fields(&entry, 2);
    for (size_t i = 0; i < senses; i++)
        if (!offer_sense(c, take_number(&entry, 10), search, err))
            return false;
    return true;
}

/* The word as it is, and then its listed base forms or, if it has none, what each rule makes. */
static bool offer_forms(const category *c, const suffix_rule *rules, const synonym_search *search,
                        error *err)
{
    const str word = search->lower;
    bool ok = offer_senses(c, word, search, err);
    const int32_t listed = map_get(&c->irregular, word);
    if (listed != MAP_ABSENT) {
        for (str forms = line_from(c->exceptions, (size_t)listed); ok && forms.size > 0;)
            ok = offer_senses(c, str_take_until(&forms, ' '), search, err);
        return ok;
    }
    for (const suffix_rule *rule = rules; ok && rule->ending; rule++) {
        if (!str_ends_with(word, rule->ending))
            continue;
        word_room form; /* no replacement is longer than its ending */
        char *stem_end = mempcpy(form.data, word.data, word.size - strlen(rule->ending));
        const char *end = stpcpy(stem_end, rule->replacement);
        ok = offer_senses(c, (str){form.data, (size_t)(end - form.data)}, search, err);
    }
    return ok;
}

static bool find(const thesaurus *base, const synonym_search *search, error *err)
{
    const wordnet *w = (const wordnet *)base;
    for (size_t i = 0; i < COUNT_OF(categories); i++)
        if (!offer_forms(&w->categories[i], categories[i].rules, search, err))
            return false;
    return true;
}

static bool add_form(str stem, const char *ending, vocabulary *forms, error *err)
{
    if (stem.size + strlen(ending) > WORD_MAX_BYTES)
        return true;
    word_room room;
    const char *end = stpcpy(mempcpy(room.data, stem.data, stem.size), ending);
    const str form = {room.data, (size_t)(end - room.data)};
    return map_get(&forms->ids, form) != MAP_ABSENT || vocabulary_append(forms, form, err);
}

/* The word that heads each line, and whatever the rules would reduce to it. */
static bool add_forms(str lines, const suffix_rule *rules, vocabulary *forms, error *err)
{
    bool ok = true;
    while (ok && lines.size > 0) {
        str line = str_take_until(&lines, '\n');
        const str head = str_take_until(&line, ' ');
        if (head.size == 0)
            continue;
        ok = add_form(head, "", forms, err);
        for (const suffix_rule *rule = rules; ok && rule->ending; rule++)
            if (str_ends_with(head, rule->replacement))
                ok = add_form(str_slice(head, 0, head.size - strlen(rule->replacement)),
                              rule->ending, forms, err);
    }
    return ok;
}

bool wordnet_list_forms(const thesaurus *t, vocabulary *forms, error *err)
{
    for (size_t i = 0; i < COUNT_OF(categories); i++) {
        const category *c = &((const wordnet *)t)->categories[i];
        if (!add_forms(c->index, categories[i].rules, forms, err) ||
            !add_forms(c->exceptions, &(suffix_rule){}, forms, err))
            return FAIL_AT(err, "%s", c->index_path);
    }
    return true;
}

static uint64_t fingerprint(const thesaurus *base)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(categories); i++) {
        const category *c = &((const wordnet *)base)->categories[i];
        hash = hash_onto(hash_onto(hash_onto(hash, c->index), c->data), c->exceptions);
    }
    return hash;
}

static void release(thesaurus *base)
{
    wordnet *w = (wordnet *)base;
    for (size_t i = 0; i < COUNT_OF(categories); i++) {
        category *c = &w->categories[i];
        file_unmap(&c->index);
        file_unmap(&c->data);
        file_unmap(&c->exceptions);
        map_free(&c->irregular);
    }
    arena_free(&w->memory);
}

static bool map_part(const char *path, str *bytes, error *err)
{
    if (path && !is_file(path))
        return FAIL(
            err, ERROR_IO,
            "%s: WordNet is missing; run `apt-get install wordnet-base`, or set WNSEARCHDIR "
            "to the dict folder of WordNet 3.0",
            path);
    return path && file_map(path, bytes, err);
}

static bool open_category(category *c, const char *folder, const char *name, arena *memory,
                          error *err)
{
    c->index_path = arena_format(memory, err, "%s/index.%s", folder, name);
    if (!map_part(c->index_path, &c->index, err) ||
        !map_part(arena_format(memory, err, "%s/data.%s", folder, name), &c->data, err) ||
        !map_part(arena_format(memory, err, "%s/%s.exc", folder, name), &c->exceptions, err))
        return false;
    if (!str_ends_with(c->index, "\n") || c->exceptions.size > INT32_MAX)
        return damaged(c, err);
    /* Of a form that is listed twice, the later line counts, as in NLTK. */
    for (str rest = c->exceptions; rest.size > 0;) {
        str line = str_take_until(&rest, '\n');
        const str form = str_take_until(&line, ' ');
        if (!map_put(&c->irregular, form, (int32_t)(line.data - c->exceptions.data), err))
            return false;
    }
    return true;
}

thesaurus *thesaurus_open_wordnet(const char *folder, error *err)
{
    if (!folder)
        folder = getenv("WNSEARCHDIR");
    if (!folder || !*folder)
        folder = "/usr/share/wordnet";
    wordnet *w =
        thesaurus_new(sizeof *w, (thesaurus){THESAURUS_WORDNET, find, fingerprint, release}, err);
    bool ok = w != nullptr;
    for (size_t i = 0; ok && i < COUNT_OF(categories); i++)
        ok = open_category(&w->categories[i], folder, categories[i].name, &w->memory, err);
    return thesaurus_if(ok, (thesaurus *)w);
}
