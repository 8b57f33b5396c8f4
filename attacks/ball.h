/* Where an attack may move one example's inputs: within epsilon of the originals and, for a table's
 * row, within [0, 1]. A point is held as its shift from the originals, so steps cannot drift. */
#pragma once

#include "base/random.h"

typedef enum { NORM_LINF, NORM_L2, NORM_COUNT } norm_kind;

typedef struct {
    norm_kind norm;
    double epsilon;
    size_t size;
    const int32_t *bounded; /* the bits of originals that must stay in [0, 1], or nullptr */
} ball;

/* Draws a point uniformly, and then clips it to [0, 1]. */
void ball_draw(const ball *b, rng *random, float *shift);

/* Goes `length`, in the ball's norm, as far along `direction` as that can reach, and back to the
 * nearest point inside. The direction is finite, and not all zero. */
void ball_step(const ball *b, const float *direction, double length, float *shift);
