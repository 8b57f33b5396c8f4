/* Byte-level BPE. Its tokens spell each byte as a printable character, such as Ġ for the space. */
#pragma once

#include <stdatomic.h>

#include "text/vocabulary.h"

typedef struct {
    int32_t left, right, merged; /* ids */
} bpe_merge;

typedef struct {
    ARRAY(bpe_merge) merges; /* by rank */
    uint32_t *ranks;         /* a hash table, by pair, of ranks plus one; a free slot holds 0 */
    size_t slot_mask;
    int32_t byte_ids[256]; /* MAP_ABSENT for a byte that is dropped */
    /* By id: the word that spells this token has been seen to merge into it. Threads share what
     * they learn here, and no result depends on it. */
    atomic_bool *merges_whole;
} bpe;

/* Loading starts from a zeroed model and a full vocabulary: add the merges in order, then finish.
 * A merge is given as its two tokens, or as a line that has a space between them. */
bool bpe_add_merge(bpe *model, const vocabulary *v, str left, str right, error *err);
bool bpe_add_merge_line(bpe *model, const vocabulary *v, str line, error *err);

/* A byte without a token becomes `unknown_id`, or is dropped if that is MAP_ABSENT. */
bool bpe_finish(bpe *model, const vocabulary *v, int32_t unknown_id, error *err);

void bpe_free(bpe *model);

/* Appends the ids of `word`, in O(n log n) time. */
bool bpe_encode(const bpe *model, const vocabulary *v, str word, arena *scratch, id_array *ids,
                error *err);

/* Appends the text that `token` spells, with U+FFFD for each part of a character. */
bool bpe_decode(str token, buffer *text, error *err);
