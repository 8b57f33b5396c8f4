/* Sentence pairs in attack results. TextAttack prints one as two lines, each after the name of its
 * column: "[[[[Premise]]]]: a", "[[[[Hypothesis]]]]: b". */
#pragma once

#include "io/attack_log.h"

#define PAIR_FIRST_HEADING "[[[[First]]]]: "
#define PAIR_SECOND_HEADING "[[[[Second]]]]: "

/* Our JSON Lines keep the attacked side as the text, and have these two keys for the other. */
#define FIXED_SIDE_KEY "fixed"
#define FIXED_TEXT_KEY "fixed_text"

/* Makes a pair of a result whose texts are both printed so. Any other stays as it is. */
void split_printed_pair(attack_result *r);

/* Makes a pair of a result that has only the attacked side. */
void add_fixed_side(attack_result *r, str fixed, bool comes_first);

/* Of a pair, both texts count. */
bool same_original(const attack_result *a, const attack_result *b);
bool same_perturbed(const attack_result *a, const attack_result *b);
