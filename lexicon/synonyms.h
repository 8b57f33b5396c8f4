/* The words that may stand in for a word, from one of four sources. Threads may share one. */
#pragma once

#include "base/array.h"
#include "kernels/kernels.h"
#include "text/vocabulary.h"

typedef struct thesaurus thesaurus;

typedef enum {
    THESAURUS_WORDNET,
    THESAURUS_VECTORS, /* the counter-fitted vectors */
    THESAURUS_TOP8,    /* a narrow table of their neighbours, which makes for a weaker attack */
    THESAURUS_FILE,    /* the user's */
} thesaurus_kind;

/* In the data folder's lexicon/. */
#define COUNTERFITTED_VECTORS "counterfitted-vectors.txt.gz"

/* No more neighbours than these are found among the vectors. */
enum { MOST_NEIGHBOURS = 50 };

typedef struct {
    str word;     /* lasts as long as the thesaurus */
    float cosine; /* with the word that was asked for; 1 from a source that has no vectors */
} synonym;

typedef ARRAY(synonym) synonym_array;

/* Each gives nullptr on failure. For a missing lexicon, the error says how to get it. */

/* A nullptr folder is $WNSEARCHDIR, or else Debian's. */
thesaurus *thesaurus_open_wordnet(const char *folder, error *err);

/* From the data folder: the vectors if they are there, or else the narrow table. */
thesaurus *thesaurus_open_counterfitted(const kernel_set *kernels, error *err);

/* On each line a word and then its synonyms, between tabs. */
thesaurus *thesaurus_open_file(const char *path, error *err);

void thesaurus_close(thesaurus *t); /* accepts nullptr */

thesaurus_kind thesaurus_kind_of(const thesaurus *t);

/* A hash of its contents, which it reads through. */
uint64_t thesaurus_fingerprint(const thesaurus *t);

/* Replaces the items of `found` with the first `most` synonyms: nearest first, or in the source's
 * order. The look-up ignores case, and synonyms come as the source spells them. None comes twice,
 * and none is `word` byte for byte; so WordNet, as in TextAttack, offers "good" for "Good". */
bool thesaurus_find(const thesaurus *t, str word, size_t most, synonym_array *found, error *err);

/* Adds every word that WordNet has senses for: its lemmas, and all that it takes for their
 * inflections. `t` is from thesaurus_open_wordnet. */
bool wordnet_list_forms(const thesaurus *t, vocabulary *forms, error *err);
