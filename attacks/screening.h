/* How far a score from int8 may be from fp32's. A search decides by these ranges where they do not
 * overlap, and asks in fp32 where they do. */
#pragma once

#include "models/victim.h"

typedef struct {
    float low, high;
} score_range;

/* `lowest` is the lowest score that any edit of this text has had. */
score_range screened_range(float score, float lowest);

static inline bool is_exact(score_range range)
{
    return range.low == range.high;
}

/* Whether this victim's int8 errors are small enough for those ranges, on a trial sentence. */
bool screening_suits(victim *v, bool *suits, error *err);
