/* Unigram: the segmentation whose pieces have the highest summed score. */
#pragma once

#include "text/trie.h"
#include "text/vocabulary.h"

typedef struct {
    ARRAY(double) scores; /* by id */
    double unknown_score;
    trie pieces;
} unigram;

/* Loading starts from a zeroed model and vocabulary: add the pieces in order, then finish. */
bool unigram_add_piece(unigram *model, vocabulary *v, str piece, double score, error *err);
bool unigram_finish(unigram *model, const vocabulary *v, error *err);

void unigram_free(unigram *model);

/* Appends the ids of `word`, with one `unknown_id` for each run of characters that have no piece.
 * Unless `barred` is nullptr, the pieces whose ids it marks are not used. */
bool unigram_encode(const unigram *model, int32_t unknown_id, const bool *barred, str word,
                    arena *scratch, id_array *ids, error *err);

/* Appends `piece` without the marks that stand for spaces, or else with spaces for them. */
bool unigram_decode(str piece, bool drop_spaces, buffer *text, error *err);
