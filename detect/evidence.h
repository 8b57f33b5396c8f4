/* The costly part of a method: what the models say of a text. With a store it is worked out once,
 * for every method and run that asks the same question. */
#pragma once

#include "detect/method.h"

/* Fills evidence[0..texts.count), in q->memory. */
typedef bool witness(inquiry *q, const void *context, text_list texts, str *evidence, error *err);

/* A hash of all that decides the answers, but for the texts: the models' hashes, precisions, and a
 * number to raise whenever the answers or their layout change. */
PRINTF_LIKE(1) uint64_t question(const char *format, ...);

store_key evidence_key(uint64_t asked, edit whole);

/* Asks the witness about the texts that the store lacks. Without a witness, those get nullptr data.
 * Evidence is aligned for any type. */
bool gather(inquiry *q, uint64_t asked, witness *w, const void *context, text_list texts,
            str *evidence, error *err);

/* Fails unless it has that size, as what comes from a file may not. */
bool check_evidence(str evidence, size_t size, error *err);

/* What the victim says of a text as it stands, at the precision of reports. */
typedef struct {
    const float *logits;
    bool truncated;
} testimony;

/* One for each text, in q->memory; nullptr on failure. */
const testimony *gather_answers(inquiry *q, text_list texts, error *err);
