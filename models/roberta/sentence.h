/* The sentence-vector head: the mean of a text's final states, at unit length. */
#pragma once

#include "models/roberta/encoder.h"
#include "models/victim.h"

/* A victim whose outputs are that vector, so that edits, repeats and the cache work as they do for
 * logits. It owns `e`, which is closed on failure. */
bool sentence_victim_open(encoder *e, victim **out, error *err);

static inline encoder *sentence_encoder(const victim *v)
{
    return v ? victim_classifier(v)->model : nullptr;
}
