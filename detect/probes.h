/* Replacing each word of a text in turn, and asking the victim again. */
#pragma once

#include "detect/method.h"

enum { MOST_PROBED_WORDS = 512, MOST_FILLS = 16 };

/* The victim's answers, word by word, for the words that were checked. */
typedef struct {
    const float *logits; /* [count, outputs] */
    size_t count;
} probe_list;

/* Puts `stand_in` in each word's place or, if that is nullptr, each of the masked LM's fills.
 * Returns a list for each text in q->memory, or nullptr.
 *
 * It also completes the findings from the answers' labels. The score is the share that keep the
 * text's label, the suspects are the words whose replacements changed it most often, and the rival
 * is the label that they changed it to most often. */
const probe_list *probe_words(inquiry *q, const char *stand_in, text_list texts, finding *findings,
                              error *err);
