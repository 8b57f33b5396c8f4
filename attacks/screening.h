/* How far a score from int8 may be from fp32's. A search decides by these ranges where they do not
 * overlap, and asks in fp32 where they do. */
#pragma once

typedef struct {
    float low, high;
} score_range;

/* `lowest` is the lowest score that any edit of this text has had. */
score_range screened_range(float score, float lowest);

static inline bool is_exact(score_range range)
{
    return range.low == range.high;
}
