/* The [[markers]] that TextAttack puts around each changed word, in both texts of a pair. */
#pragma once

#include "base/array.h"

/* Removes them in place. A [[word]] that both texts have at the same place did not change, so its
 * brackets are the text's own, and stay. */
void strip_markers(buffer *original, buffer *perturbed);
