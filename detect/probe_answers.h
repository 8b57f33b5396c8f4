/* The costly half of probing: which words are chosen, their fills, and the victim's answers. */
#pragma once

#include "detect/method.h"
#include "detect/words.h"

typedef struct {
    word word;
    const float *logits; /* [per_word, outputs]; nullptr if the masked LM does not read that far */
} probed_word;

typedef struct {
    probed_word *words; /* those that the mask rate chose, in order */
    size_t count, per_word;
    const float *own; /* the logits of the text itself, at the probes' precision */
} probed_text;

/* As probe_words. One for each text, in q->memory; nullptr on failure. */
const probed_text *gather_probes(inquiry *q, const char *stand_in, text_list texts, error *err);
