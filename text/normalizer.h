/* What BERT, ALBERT and XLM-R do to a text before they split it. */
#pragma once

#include "text/charsmap.h"

/* In the order in which they apply. */
typedef struct {
    bool clean;         /* BERT: drop control characters, and turn whitespace into spaces */
    bool space_cjk;     /* BERT: put spaces around CJK ideographs */
    bool fold_quotes;   /* ALBERT: `` and '' become " */
    bool strip_accents; /* BERT: NFD, then drop category Mn */
    bool strip_marks;   /* ALBERT: NFKD, then drop category M */
    bool lowercase;
} character_rules;

/* A zeroed normalizer changes nothing. */
typedef struct {
    character_rules rules;
    charsmap map; /* applies last */
} normalizer;

typedef struct {
    buffer after_rules, after_map;
} normalizer_scratch;

/* Replaces *text with its normal form, which lasts until `scratch` is used again. */
bool normalize(const normalizer *n, normalizer_scratch *scratch, str *text, error *err);

void normalizer_scratch_free(normalizer_scratch *scratch);
