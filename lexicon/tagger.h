/* NLTK's English part-of-speech tagger, an averaged perceptron. Threads may share one. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/str.h"

/* The universal tagset of Petrov, Das and McDonald (2012). */
typedef enum {
    POS_NOUN,
    POS_VERB,
    POS_ADJECTIVE,
    POS_ADVERB,
    POS_PRONOUN,
    POS_DETERMINER,
    POS_ADPOSITION,
    POS_NUMERAL,
    POS_CONJUNCTION,
    POS_PARTICLE,
    POS_PUNCTUATION,
    POS_OTHER,
} part_of_speech;

typedef struct tagger tagger;

/* From the data folder. nullptr on failure; for missing files, the error says how to get them. */
tagger *tagger_open(error *err);
void tagger_close(tagger *t); /* accepts nullptr */

uint64_t tagger_fingerprint(const tagger *t);

/* Tags the first `wanted` of `count` words, as nltk.pos_tag(words, tagset="universal") does. A tag
 * depends on the tags before it and on the next two words, so ask for no more than are needed. */
void tagger_tag(const tagger *t, const str *words, size_t count, size_t wanted,
                part_of_speech *tags);
