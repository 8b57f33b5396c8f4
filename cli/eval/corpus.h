/* From attack logs to the texts that eval scores. */
#pragma once

#include "cli/batch.h"
#include "cli/eval/text_set.h"
#include "cli/models.h"
#include "cli/victim_labels.h"

extern const flag flag_logs, flag_pair_limit, flag_limit_each, flag_max_words, flag_unchecked_side;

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
    uint64_t origin;
    double confidence; /* of the victim, in its wrong answer */
} fooling_pair;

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

/* Reads the logs that a flag names, until the limits are reached. It keeps the pairs whose original
 * the victim classifies as its true label, and whose perturbed text it does not. `fixed` is as
 * --fixed, or nullptr. Free the corpus even after a failure. */
bool corpus_read(eval_corpus *c, const options *o, const flag *logs, const char *fixed,
                 const models *m, error *err);
void corpus_free(eval_corpus *c);

/* Some of the chosen texts, as a detector takes them. */
bool corpus_texts(const eval_corpus *c, const size_t *indexes, size_t count, arena *memory,
                  batch *out, error *err);

/* The sums over the logs. */
log_summary corpus_totals(const eval_corpus *c);
