#include "lexicon/tagger.h"

#include <utf8proc.h>

#include "base/numbers.h"
#include "base/utf8.h"
#include "lexicon/perceptron.h"
#include "lexicon/reading.h"

struct tagger {
    perceptron model;
    part_of_speech universal[MOST_TAGS];
};

static part_of_speech universal_tag(str tag)
{
    static const char *const members[POS_OTHER] = {
        [POS_NOUN] = "NN NNP NNPS NNS",
        [POS_VERB] = "MD VB VBD VBG VBN VBP VBZ",
        [POS_ADJECTIVE] = "JJ JJR JJS",
        [POS_ADVERB] = "RB RBR RBS WRB",
        [POS_PRONOUN] = "PRP PRP$ WP WP$",
        [POS_DETERMINER] = "DT EX PDT WDT",
        [POS_ADPOSITION] = "IN",
        [POS_NUMERAL] = "CD",
        [POS_CONJUNCTION] = "CC",
        [POS_PARTICLE] = "POS RP TO",
        [POS_PUNCTUATION] = "# $ '' ( ) , . : ``",
    };
    for (part_of_speech pos = 0; pos < POS_OTHER; pos++)
        for (str rest = str_of(members[pos]); rest.size > 0;)
            if (str_equal(str_take_until(&rest, ' '), tag))
                return pos;
    return POS_OTHER;
}

tagger *tagger_open(error *err)
{
    tagger *t = calloc(1, sizeof *t);
    if (t ? !perceptron_load(&t->model, err) : !FAIL_MEMORY(err)) {
        tagger_close(t);
        return nullptr;
    }
    for (size_t i = 0; i < t->model.tag_count; i++)
        t->universal[i] = universal_tag(t->model.tags[i]);
    return t;
}

void tagger_close(tagger *t)
{
    if (t)
        perceptron_free(&t->model);
    free(t);
}

uint64_t tagger_fingerprint(const tagger *t)
{
    return t->model.hash;
}

/* Python's isdigit: decimal digits, and those that are raised, lowered or circled. */
static bool is_digit(int32_t c)
{
    static const int32_t others[][2] = {
        {0xB2, 0xB3},       {0xB9, 0xB9},       {0x1369, 0x1371},   {0x19DA, 0x19DA},
        {0x2070, 0x2070},   {0x2074, 0x2079},   {0x2080, 0x2089},   {0x2460, 0x2468},
        {0x2474, 0x247C},   {0x2488, 0x2490},   {0x24EA, 0x24EA},   {0x24F5, 0x24FD},
        {0x24FF, 0x24FF},   {0x2776, 0x277E},   {0x2780, 0x2788},   {0x278A, 0x2792},
        {0x10A40, 0x10A43}, {0x10E60, 0x10E68}, {0x11052, 0x1105A}, {0x1F100, 0x1F10A},
    };
    if (c < 0x80)
        return c >= '0' && c <= '9';
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (c >= others[i][0] && c <= others[i][1])
            return true;
    return utf8proc_category(c) == UTF8PROC_CATEGORY_ND;
}

static str first_character(str word)
{
    size_t end = 0;
    if (word.size > 0)
        utf8_next(word, &end);
    return str_slice(word, 0, end);
}

/* The last three characters, and so at most 12 bytes. */
static str suffix_of(str word)
{
    size_t start = word.size;
    for (int characters = 0; start > 0 && characters < 3 && word.size - start < 12;)
        characters += (word.data[--start] & 0xC0) != 0x80;
    return str_slice(word, start, word.size);
}

/* The class that the model knows such a word by; nullptr if it knows it by its letters. */
static const char *shape_of(str word)
{
    if (word.size > 0 && word.data[0] != '-' && memchr(word.data, '-', word.size))
        return "!HYPHEN";
    size_t digits = 0;
    for (size_t at = 0; at < word.size && is_digit(utf8_next(word, &at));)
        if (++digits == 4 && at == word.size)
            return "!YEAR";
    return digits > 0 ? "!DIGITS" : nullptr;
}

static const char *const starts[] = {"-START-", "-START2-"};
static const char *const ends[] = {"-END-", "-END2-"};

/* A word as the features see it. */
typedef struct {
    str word, suffix;
    word_room word_room, suffix_room;
} normal_form;

/* `place` counts from the two marks that precede the first word. */
static void normalize_at(const str *words, size_t count, size_t place, normal_form *form)
{
    const char *mark = place < 2            ? starts[place]
                       : place - 2 >= count ? ends[place - 2 > count]
                                            : shape_of(words[place - 2]);
    if (mark) {
        form->word = str_of(mark);
        form->suffix = suffix_of(form->word);
    } else {
        form->word = lower_case(words[place - 2], &form->word_room);
        form->suffix = lower_case(suffix_of(words[place - 2]), &form->suffix_room);
    }
}

/* A name, and up to two values. */
typedef struct {
    const char *name;
    str values[2];
} feature;

static void count_votes(const perceptron *p, const feature *f, double *scores)
{
    char key[32 + TAG_MAX_BYTES + sizeof(word_room)], *end = stpcpy(key, f->name);
    for (size_t i = 0; i < COUNT_OF(f->values) && f->values[i].data; i++) {
        *end++ = ' ';
        end = mempcpy(end, f->values[i].data, f->values[i].size);
    }
    const int32_t first = map_get(&p->features, (str){key, (size_t)(end - key)});
    if (first != MAP_ABSENT)
        for (const vote *v = &p->votes.items[first]; v->tag != MAP_ABSENT; v++)
            scores[v->tag] += v->weight;
}

/* around[0] is the word's own form, with two on either side. The sums are made in NLTK's order. */
static size_t predict(const perceptron *p, str word, const normal_form *const *around,
                      str previous_tag, str tag_before_that)
{
    const feature features[] = {
        {.name = "bias"},
        {"i suffix", {suffix_of(word)}},
        {"i pref1", {first_character(word)}},
        {"i-1 tag", {previous_tag}},
        {"i-2 tag", {tag_before_that}},
        {"i tag+i-2 tag", {previous_tag, tag_before_that}},
        {"i word", {around[0]->word}},
        {"i-1 tag+i word", {previous_tag, around[0]->word}},
        {"i-1 word", {around[-1]->word}},
        {"i-1 suffix", {around[-1]->suffix}},
        {"i-2 word", {around[-2]->word}},
        {"i+1 word", {around[1]->word}},
        {"i+1 suffix", {around[1]->suffix}},
        {"i+2 word", {around[2]->word}},
    };
    double scores[MOST_TAGS] = {};
    for (size_t i = 0; i < COUNT_OF(features); i++)
        count_votes(p, &features[i], scores);

    size_t best = 0;
    for (size_t tag = 1; tag < p->tag_count; tag++)
        if (scores[tag] >= scores[best]) /* a tie goes to the last in the alphabet */
            best = tag;
    return best;
}

void tagger_tag(const tagger *t, const str *words, size_t count, size_t wanted,
                part_of_speech *tags)
{
    enum { SPAN = 5 };
    normal_form ring[SPAN];
    for (size_t place = 0; place < SPAN - 1; place++)
        normalize_at(words, count, place, &ring[place]);

    str previous_tag = str_of(starts[0]), tag_before_that = str_of(starts[1]);
    for (size_t i = 0; i < wanted; i++) {
        normalize_at(words, count, i + SPAN - 1, &ring[(i + SPAN - 1) % SPAN]);
        const normal_form *window[SPAN];
        for (size_t j = 0; j < SPAN; j++)
            window[j] = &ring[(i + j) % SPAN];

        const int32_t settled = map_get(&t->model.settled, words[i]);
        const size_t tag = settled != MAP_ABSENT ? (size_t)settled
                                                 : predict(&t->model, words[i], window + SPAN / 2,
                                                           previous_tag, tag_before_that);
        tags[i] = t->universal[tag];
        tag_before_that = previous_tag;
        previous_tag = t->model.tags[tag];
    }
}
