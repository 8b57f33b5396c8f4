/* What the fast detector finds out about a text, in two passes of the masked LM and two more of the
 * victim. */
#pragma once

#include "detect/fast/restore.h"
#include "detect/method.h"

/* Each is low for an attack. All but the last are the lead of the victim's label, in logits. */
typedef enum {
    CLUE_OWN,            /* by the victim */
    CLUE_FEW_RESTORED,   /* by the victim, with the most suspect words restored */
    CLUE_ALL_RESTORED,   /* and with all suspects */
    CLUE_SECOND_OPINION, /* by a linear imitation of the victim, on the masked LM's states */
    CLUE_INTACT,         /* minus the most suspect word's suspicion */
    CLUE_COUNT,
} clue;

typedef struct {
    float values[CLUE_COUNT];
    float *gist;  /* [width]: the mean of its words' inner states */
    float *votes; /* [labels]: the sums of the logits behind the leads, but for the first */
    size_t words; /* of the masked LM's script */
} clues;

/* Fills all clues but the second opinion, and the findings' words and suspects, in q->memory. The
 * locator is a map of ridge.h from a word's inner state to its suspicion. Without one, a word is as
 * suspect as it has many and late tokens. */
bool find_clues(inquiry *q, const word_stock *stock, const float *locator, text_list texts,
                finding *findings, clues *found, error *err);

/* `imitation` maps the gist to centred logits. */
bool add_second_opinion(inquiry *q, const float *imitation, int label, clues *c, error *err);
