#include "attacks/ball.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* In doubles, where no float's square underflows. */
static double l2_length(const float *x, size_t size)
{
    double squares = 0;
    for (size_t i = 0; i < size; i++)
        squares += (double)x[i] * x[i];
    return sqrt(squares);
}

static void scale(float *x, size_t size, double factor)
{
    for (size_t i = 0; i < size; i++)
        x[i] = (float)(x[i] * factor);
}

static inline float clamp(float x, float low, float high)
{
    x = x < low ? low : x;
    return x > high ? high : x;
}

/* Every rounding is inwards. Clipping to [0, 1] comes last, as it only shortens a shift. */
static void project(const ball *b, float *shift)
{
    if (b->norm == NORM_LINF) {
        const float nearest = (float)b->epsilon;
        const float reach = nearest > b->epsilon ? nextafterf(nearest, 0) : nearest;
        for (size_t i = 0; i < b->size; i++)
            shift[i] = clamp(shift[i], -reach, reach);
    } else {
        const double length = l2_length(shift, b->size);
        if (length > b->epsilon)
            scale(shift, b->size, (1 - FLT_EPSILON) * b->epsilon / length);
    }
    for (size_t i = 0; b->bounded && i < b->size; i++) {
        float original;
        memcpy(&original, &b->bounded[i], sizeof original);
        shift[i] = clamp(shift[i], -original, 1 - original);
    }
}

void ball_draw(const ball *b, rng *random, float *shift)
{
    if (b->norm == NORM_LINF) {
        for (size_t i = 0; i < b->size; i++)
            shift[i] = (float)(b->epsilon * (2 * rng_uniform(random) - 1));
    } else {
        for (size_t i = 0; i < b->size; i++)
            shift[i] = (float)rng_normal(random);
        const double radius = b->epsilon * pow(rng_uniform(random), 1 / (double)b->size);
        scale(shift, b->size, radius / fmax(l2_length(shift, b->size), FLT_MIN));
    }
    project(b, shift);
}

void ball_step(const ball *b, const float *direction, double length, float *shift)
{
    if (b->norm == NORM_LINF) {
        for (size_t i = 0; i < b->size; i++)
            shift[i] += (float)length * (float)((direction[i] > 0) - (direction[i] < 0));
    } else {
        const double factor = length / l2_length(direction, b->size);
        for (size_t i = 0; i < b->size; i++)
            shift[i] += (float)(factor * direction[i]);
    }
    project(b, shift);
}
