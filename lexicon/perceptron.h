/* The tagger's model, from the three JSON files of NLTK's averaged_perceptron_tagger_eng. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/map.h"

enum { MOST_TAGS = 64, TAG_MAX_BYTES = 8 };

/* Doubles, as in Python: in floats, close scores could change places. */
typedef struct {
    double weight;
    int32_t tag; /* MAP_ABSENT ends a feature's list */
} vote;

typedef struct {
    arena memory;
    str tags[MOST_TAGS]; /* the Penn Treebank's, sorted */
    size_t tag_count;
    string_map tag_ids;
    string_map settled;  /* frequent words that always have one tag, to that tag */
    string_map features; /* to the first of their votes */
    ARRAY(vote) votes;
    uint64_t hash; /* of the files' text */
} perceptron;

/* Fills a zeroed model from the data folder. Free it even if this fails. */
bool perceptron_load(perceptron *p, error *err);
void perceptron_free(perceptron *p);
