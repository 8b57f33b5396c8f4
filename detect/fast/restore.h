/* Guessing what a suspect word was before an attack: a word that fits the gap, and that the suspect
 * is near in meaning or in spelling. */
#pragma once

#include "detect/fast/script.h"

typedef struct {
    int32_t id;
    uint32_t letters;     /* a bit for each of a to z that it has */
    str spelling, folded; /* the second in lower case */
} whole_word;

/* The masked LM's tokens that are words by themselves. A zeroed one is empty. */
typedef struct {
    encoder *mlm;
    ARRAY(whole_word) words;
    float *typical; /* the mean of their embeddings */
    arena memory;
} word_stock;

bool word_stock_open(word_stock *stock, encoder *mlm, error *err);
void word_stock_close(word_stock *stock);

typedef struct {
    size_t script, word;
    str spelling;
    str guess; /* lasts as long as the stock; `spelling` if there is no other word */
} suspect;

/* Masks them all at once, and fills in their guesses. They are in order of script and word. */
bool restore_words(const word_stock *stock, precision p, const script *scripts, size_t script_count,
                   suspect *suspects, size_t count, error *err);

/* For the detector to practise on: a word that is loosely like the token. Empty on failure, or if
 * there is none. */
str draw_similar_word(pass *p, const word_stock *stock, int32_t id, str spelling, rng *random);
