/* The victim's confidence in its own answer (Hendrycks and Gimpel, 2017). It takes one pass. */
#include "detect/logits.h"
#include "detect/method.h"

static bool read_confidence(inquiry *q, text_list texts, finding *findings, error *)
{
    for (finding *f = findings; f < findings + texts.count; f++)
        f->score = label_probability(q->d->victim, f->logits, f->label);
    return true;
}

const method max_probability_method = {.needs = NEEDS_LOGITS, .examine = read_confidence};
