/* The optimizers' inner loops. Each value is on its own and no sum is reordered, so the compiler
 * vectorizes this one text for every instruction set, and all give the same bits. */
#pragma once

#include <math.h>

#include "kernels/kernels.h"

static double sum_squares(const float *x, size_t size)
{
    enum { SUMS = 32 };
    float sums[SUMS] = {};
    size_t i = 0;
    for (; i + SUMS <= size; i += SUMS)
#pragma GCC unroll 32
        for (size_t j = 0; j < SUMS; j++)
            sums[j] += x[i + j] * x[i + j];
    double total = 0;
    for (; i < size; i++)
        total += x[i] * x[i];
    for (size_t j = 0; j < SUMS; j++)
        total += sums[j];
    return total;
}

/* A rare word's moments fade towards the subnormal range, where arithmetic is slow. */
static inline float flushed(float x)
{
    return fabsf(x) < 1e-30f ? 0 : x;
}

static void step_sgd(const descent_state *s, descent u)
{
    float *w = s->values, *g = s->gradient, *m = s->first_moment;
#pragma omp simd
    for (size_t i = 0; i < s->size; i++) {
        m[i] = flushed(u.momentum * m[i] + (g[i] * u.scale + w[i] * u.pull));
        w[i] -= u.rate * m[i];
        g[i] = 0;
    }
}

static void step_adam(const descent_state *s, descent u)
{
    float *w = s->values, *g = s->gradient, *m = s->first_moment, *v = s->second_moment;
#pragma omp simd
    for (size_t i = 0; i < s->size; i++) {
        const float d = g[i] * u.scale + w[i] * u.pull;
        const float first = flushed(m[i] + u.first_share * (d - m[i]));
        const float second = flushed(v[i] + u.second_share * (d * d - v[i]));
        w[i] = w[i] * u.keep - u.rate * first / (sqrtf(second) * u.second_correction + u.epsilon);
        m[i] = first;
        v[i] = second;
        g[i] = 0;
    }
}

static void descend(const descent_state *s, const descent *u)
{
    (s->second_moment ? step_adam : step_sgd)(s, *u);
}
