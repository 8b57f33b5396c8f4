/* Running texts through the opened victim, for the methods that look inside it. */
#pragma once

#include "detect/evidence.h"

/* Some of the texts, as the model reads them. What is taken from the pass lasts for this call. */
typedef void pass_work(pass *p, void *context, example_list some, size_t first_text);

/* Hands all the texts to `work`, in order, in fp32 passes of bounded memory. */
bool in_passes(const trainable *m, text_list texts, pass_work *work, void *context, error *err);

/* Such a pass gives the victim's logits too, so it is not asked again. A text's evidence is an item
 * of `size` bytes, and then its row of `logits`. */
bool join_evidence(inquiry *q, const void *items, size_t size, tensor logits, str *evidence,
                   error *err);

/* Gathers that evidence, and begins the findings from it. nullptr on failure. */
const str *gather_insides(inquiry *q, uint64_t asked, witness *w, const void *context, size_t size,
                          text_list texts, finding *findings, error *err);
