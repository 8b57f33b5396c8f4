/* The weights that a Char-CNN for text starts from. */
#pragma once

#include "models/charcnn/network.h"

/* From random weights, the network must learn separately, for every position, what a word means
 * there, and can sit at chance for hours. This reshapes them so that it starts as a bag of
 * character n-grams, which learns within a hundred steps. Training then ties nothing together. */
void start_as_bag_of_ngrams(charcnn *net);
