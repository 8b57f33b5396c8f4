/* Lets the Python tests ask the lexicons. Each line of standard input gets a line of output:
 *
 *     look_up wordnet | counterfitted [ISA] | synonyms FILE    a word's synonyms and their cosines
 *     look_up tags                                             the tags of words between tabs
 *     look_up nltk | textfooler | stop-words FILE              1 for a stop word, or else 0
 */
#include <stdio.h>

#include "lexicon/reading.h"
#include "lexicon/stop_words.h"
#include "lexicon/synonyms.h"
#include "lexicon/tagger.h"

typedef struct {
    thesaurus *synonyms;
    tagger *tagger;
    stop_words stops;
} lexicons;

static bool open_named(lexicons *l, str name, const char *argument, error *err)
{
    if (str_is(name, "nltk"))
        return stop_words_builtin(&l->stops, STOP_LIST_NLTK, err);
    if (str_is(name, "textfooler"))
        return stop_words_builtin(&l->stops, STOP_LIST_TEXTFOOLER, err);
    if (str_is(name, "stop-words"))
        return stop_words_load(&l->stops, argument, err);
    if (str_is(name, "tags")) {
        l->tagger = tagger_open(err);
    } else if (str_is(name, "wordnet")) {
        l->synonyms = thesaurus_open_wordnet(argument, err);
    } else if (str_is(name, "synonyms")) {
        l->synonyms = thesaurus_open_file(argument, err);
    } else {
        const kernel_set *kernels = kernels_find(argument, err);
        l->synonyms = kernels ? thesaurus_open_counterfitted(kernels, err) : nullptr;
    }
    return l->tagger || l->synonyms;
}

static bool print_synonyms(const thesaurus *t, str word, error *err)
{
    synonym_array found = {};
    const bool ok = thesaurus_find(t, word, SIZE_MAX, &found, err);
    for (size_t i = 0; i < found.count; i++)
        printf("%.*s\t%.7f\t", STR_ARGS(found.items[i].word), found.items[i].cosine);
    array_free(&found);
    return ok;
}

static void print_tags(const tagger *t, str line)
{
    enum { MOST_WORDS = 1024 };
    str words[MOST_WORDS] = {};
    part_of_speech tags[MOST_WORDS];
    size_t count = 0;
    while (line.size > 0 && count < MOST_WORDS)
        words[count++] = str_take_until(&line, '\t');
    tagger_tag(t, words, count, count, tags);
    for (size_t i = 0; i < count; i++)
        printf("%d\t", (int)tags[i]);
}

static bool answer(void *context, str line, error *err)
{
    const lexicons *l = context;
    if (l->tagger)
        print_tags(l->tagger, line);
    else if (!l->synonyms)
        printf("%d\t", is_stop_word(&l->stops, line));
    else if (!print_synonyms(l->synonyms, line, err))
        return false;
    putchar('\n');
    return true;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    lexicons l = {};
    arena memory = {};
    error err;
    const bool ok = open_named(&l, str_of(argv[1]), argv[2], &err) &&
                    read_each_line(nullptr, &memory, answer, &l, &err);
    if (!ok)
        fprintf(stderr, "%s\n", err.message);
    arena_free(&memory);
    stop_words_free(&l.stops);
    tagger_close(l.tagger);
    thesaurus_close(l.synonyms);
    return !ok;
}
