/* MLMD (Zhang et al., 2023): mask each word in turn, let a masked LM fill the gap in its k
 * likeliest ways, and score the share of those texts that keep the victim's label. An attack stops
 * just past the decision boundary, so undoing one of its edits often brings the old label back. */
#pragma once

#include "models/roberta/encoder.h"
#include "models/victim.h"

enum { MLMD_FILLS = 3, MLMD_MAX_WORDS = 512 };

typedef struct {
    victim *victim;
    encoder *mlm;
    precision probes; /* of the fills, and of the victim's answers that make up the score */
    precision report; /* of the label that is reported */
} mlmd;

typedef struct {
    double score; /* S; 1 if no word was checked */
    int label;
    int rival_label; /* the other label that the fills gave most often; `label` if they gave none */
    bool truncated;
    bool mostly_unchecked; /* the victim reads more past the last checked word than up to it */
    size_t checked_words, unchecked_words;
    span *suspects; /* the words whose fills changed the label most often; the caller frees it */
    size_t suspect_count;
} mlmd_result;

/* Fills a result for each text. Only the victim sees a partner. On failure there is nothing to
 * free. */
bool mlmd_score(const mlmd *d, text_list texts, mlmd_result *results, error *err);
