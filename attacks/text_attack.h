/* Attacks on texts. An attack is a goal and a recipe: transformations, constraints and a search. */
#pragma once

#include "attacks/attacked_text.h"
#include "attacks/goal.h"
#include "lexicon/stop_words.h"
#include "lexicon/synonyms.h"
#include "lexicon/tagger.h"
#include "models/roberta/encoder.h"

/* Every candidate costs a pass over its text, so the work grows with the square of this. */
enum { ATTACK_MAX_BYTES = 512 << 10 };

typedef struct recipe recipe;
typedef struct word_bug word_bug;

/* Threads may share one. */
typedef struct {
    const recipe *recipe;
    attack_goal goal;
    precision probes;    /* of the search; what is reported comes from fp32 */
    bool screens;        /* candidates in int8 first, which leaves few to probe */
    size_t query_budget; /* for each text, or 0 */
    double time_budget;  /* likewise, in seconds */
    uint64_t seed;
    encoder *mlm;        /* borrowed; nullptr will do if the recipe needs none */
    victim *embedder;    /* likewise: see sentence_victim_open */
    precision embedding; /* of its passes, except where fp32 must settle a close case */
    const word_bug *bug; /* borrowed: the settings of the original DeepWordBug */

    /* text_attack_open fills in those that the recipe needs. */
    stop_words stop_words;
    thesaurus *thesaurus;
    tagger *tagger;
} text_attack;

/* Each path is nullptr, or a file in place of the recipe's lexicon. Close *a even on failure. */
bool text_attack_open(text_attack *a, const char *synonyms, const char *stop_file, error *err);
void text_attack_close(text_attack *a);

/* In place of a true label. */
enum { TRUTH_UNKNOWN = -1, TRUTH_AS_ANSWERED = -2 };

typedef struct {
    str text;
    const partner *partner; /* the fixed side of a sentence pair, or nullptr */
    int truth;
    uint64_t number; /* with the seed, it decides what is drawn at random */
} attack_row;

typedef enum {
    ROW_SUCCESSFUL,
    ROW_FAILED,
    ROW_OUT_OF_QUERIES,
    ROW_OUT_OF_TIME,
    ROW_SKIPPED,
    ROW_NO_WORDS,
    ROW_UNLABELLED,
    ROW_TOO_LONG,
} row_status;

typedef struct {
    row_status status;
    attacked_text text; /* it borrows the row's; the caller frees it */
    int truth;
    appraisal before, after; /* in fp32 */
    float guard_score;       /* NAN unless the guard saw the text as it ended */
    size_t queries, guard_queries;
} attack_report;

/* Called now and then on the calling thread, unless nullptr. Returning false cancels the attack. */
typedef struct {
    bool (*report)(void *context, const char *what, uint64_t done, uint64_t total);
    void *context;
} attack_progress;

/* Fills reports[0..count). Up to `threads` ask the victim at once. On failure there is nothing to
 * free. */
bool text_attack_run(const text_attack *a, victim *v, const attack_row *rows, size_t count,
                     int threads, attack_progress progress, attack_report *reports, error *err);
