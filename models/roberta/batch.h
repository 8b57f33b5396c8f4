/* Sequences packed end to end for one pass, with what the pass can leave out. */
#pragma once

#include "models/roberta/encoder.h"

/* The size of some sequences, by which dropout finds its place. */
typedef struct {
    size_t rows, pairs; /* that ask; of such a row and a token of its sequence */
} asking_size;

typedef struct {
    packing sequences;
    size_t tokens;

    /* Edits of one text repeat most tokens at the same positions. Until the first attention these
     * have equal rows, which are computed once, unless a backward pass follows. */
    size_t distinct;
    int32_t *ids, *positions, *types; /* [distinct] */
    size_t *distinct_row; /* [tokens]: where each token is among those; nullptr if in order */
    const float *shift;   /* added to the embeddings, if a backward pass follows; or nullptr */

    /* After the last attention, only these rows matter: one of each sequence, unless replaced. */
    size_t *read_rows;
    packing reads;

    asking_size omitted_tokens, omitted_reads; /* in the examples before the pass's own */
} batch;

/* It lives in the pass's scratch. False if the pass has failed. */
bool batch_build(pass *p, const encoder *e, const sequence *sequences, size_t count, batch *out);
