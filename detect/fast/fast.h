/* The fast detector. It asks whether a word looks tampered with, whether the label survives when
 * the likeliest such words are restored, and whether a second classifier agrees with the victim.
 * All that it learns, it learns from clean texts. */
#pragma once

#include <math.h>

#include "detect/fast/clues.h"

enum { FAST_FORMAT = 1, MOST_BANDS = 8 };

/* Clean texts of about one length. */
typedef struct {
    float length;     /* see length_of */
    float usual, low; /* the median of their evidence, and its lowest decile */
} band;

/* From clues to a score. */
typedef struct {
    float weights[CLUE_COUNT]; /* their sum is the evidence that a text is clean */
    band bands[MOST_BANDS];    /* by length; the last may be repeated */
} balance;

/* The notes are this, the locator and the imitation: little-endian, like weights. */
typedef struct {
    uint32_t format, width, labels;
    balance balance;
} fast_header;

static inline double evidence_of(const balance *b, const clues *c)
{
    double sum = 0;
    for (clue i = 0; i < CLUE_COUNT; i++)
        sum += (double)b->weights[i] * c->values[i];
    return sum;
}

static inline float length_of(const clues *c)
{
    return log1pf((float)c->words);
}

/* About 0.5 for the usual clean text of that length, and 0.1 for one at their lowest decile. */
double fast_score(const balance *b, const clues *c);

bool fast_study(const detector *d, const syllabus *s, buffer *notes, error *err);

/* What the detector knows. */
typedef struct {
    word_stock stock;
    balance balance;
    const float *locator, *imitation; /* in the notes; nullptr without any */
} fast_knowledge;
