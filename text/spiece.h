/* SentencePiece's model file, a protocol buffer. */
#pragma once

#include "base/array.h"

typedef struct {
    str text;
    float score;
    bool is_control;
} spiece_piece;

typedef struct {
    ARRAY(spiece_piece) pieces; /* by id */
    uint64_t unknown_id;
    str charsmap; /* empty if there is none */
} spiece_model;

/* Refuses all but Unigram models. *model points into `bytes`, and the caller frees its pieces even
 * on failure. */
bool spiece_parse(str bytes, spiece_model *model, error *err);
