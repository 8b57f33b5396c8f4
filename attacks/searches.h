/* Searches: the order in which words are tried, and which candidates are adopted. */
#pragma once

#include "attacks/attempt.h"

/* Each ranks the words once, and then adopts each word's best candidate if it raises the score. A
 * word's rank is the score with [UNK] in its place; or without it; or, as in PWWS, the softmax of
 * the first times the score of its best candidate. */
bool search_by_unknown(attempt *a, error *err);
bool search_by_deletion(attempt *a, error *err);
bool search_by_weighted_saliency(attempt *a, error *err);

/* Adopts the best of all candidates for all words. */
bool search_one_word(attempt *a, error *err);
