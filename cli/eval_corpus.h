/* From attack logs to the texts that eval scores. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "cli/victim_labels.h"

extern const flag flag_logs, flag_pair_limit, flag_unchecked_side;

typedef struct {
    const char *name;
    size_t rows;
    size_t attacks; /* those that the log calls successful */
    size_t pairs;   /* those that fool this victim too */
    tally originals;
} log_summary;

typedef struct {
    size_t log, row;
    int label;                  /* the true one */
    size_t original, perturbed; /* indexes of `chosen` */
} fooling_pair;

typedef struct {
    ARRAY(buckler_text) texts; /* distinct; corpus_texts takes sentence pairs apart */
    string_map index;
    arena memory;
} text_set;

/* A zeroed corpus is empty. */
typedef struct {
    ARRAY(log_summary) logs;
    text_set chosen; /* the texts to score */
    ARRAY(fooling_pair) pairs;

    /* Indexes of `chosen`: a fair sample of all the originals that were read, whatever the attack
     * or the victim made of them. */
    ARRAY(size_t) clean;

    bool first_fixed; /* of sentence pairs, the detector checks the other side */
} eval_corpus;

/* Reads the logs until --limit pairs are kept: those whose original the victim classifies as its
 * true label, and whose perturbed text it does not. Free the corpus even after a failure. */
bool corpus_read(eval_corpus *c, const options *o, buckler_victim *victim, error *err);
void corpus_free(eval_corpus *c);

/* As a detector takes `chosen` texts: fills texts[0..count) and, for sentence pairs,
 * fixed[0..count). */
buckler_partners corpus_texts(const eval_corpus *c, const buckler_text *chosen, size_t count,
                              buckler_text *texts, buckler_text *fixed);

/* The sums over the logs. */
log_summary corpus_totals(const eval_corpus *c);
