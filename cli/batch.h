/* Some rows of the input, as a command answers them and as ranks send them. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "buckler.h"

typedef struct {
    size_t number; /* for messages */
    int label;     /* the true class, or LABEL_NONE */
} row_info;

typedef struct {
    const buckler_text *texts;
    const row_info *rows; /* nullptr if the texts are from no input */
    size_t count;
    buckler_partners partners;
    size_t first;  /* the place of texts[0] in the whole input, from 0 */
    bool labelled; /* the input has a label column */
} batch;

batch batch_slice(batch b, size_t first, size_t end);

/* The rows' labels, in `memory`; nullptr on failure. */
const int *batch_labels(batch b, arena *memory, error *err);

/* To and from a parcel. What is taken points into the parcel, and into `memory`. */
bool batch_put(buffer *parcel, batch b, error *err);
bool batch_take(str *parcel, arena *memory, batch *out, error *err);
