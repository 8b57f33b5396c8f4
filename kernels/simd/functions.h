/* Exponentials and activations, to about 1e-7. The polynomials are minimax fits. */
#pragma once

#include <math.h>

#include "kernels/simd/vector.h"

/* Highest power first. */
INLINE vec polynomial(vec x, const float *coefficients, size_t count)
{
    vec y = splat(coefficients[0]);
    EACH (i, count - 1)
        y = vec_fma(y, x, splat(coefficients[i + 1]));
    return y;
}

/* 2^x, for x within ±125. */
INLINE vec vec_exp2(vec x)
{
    static const float within_half[] = {1.326473602e-03f, 9.671515848e-03f, 5.550733752e-02f,
                                        2.402224204e-01f, 6.931469776e-01f, 1};
    const vec whole = x + ROUNDER;
    const vec fraction = polynomial(x - (whole - ROUNDER), within_half, COUNT_OF(within_half));
    return (vec)((uvec)fraction + ((uvec)whole << 23));
}

/* The floor keeps results, and their products, clear of the slow subnormal range. */
INLINE vec vec_exp2_floored(vec x)
{
    return vec_exp2(vec_max(splat(-80), x));
}

/* 1 / (1 + 2^x) */
INLINE vec logistic2(vec x)
{
    return 1 / (1 + vec_exp2_floored(vec_min(splat(80), x)));
}

/* Φ(-size), for a size from 0 to 6. Its logarithm is nearly a parabola. */
INLINE vec normal_tail(vec size)
{
    static const float log2_tail[] = {2.657346029e-05f,
                                      -7.110125338e-04f,
                                      7.885675708e-03f,
                                      -5.310521624e-02f,
                                      -4.590018274e-01f,
                                      -1.151127681e+00f,
                                      -1};
    return vec_exp2(polynomial(size, log2_tail, COUNT_OF(log2_tail)));
}

/* x Φ(x) = max(x, 0) - |x| Φ(-|x|) */
INLINE vec vec_gelu(vec x)
{
    const vec size = vec_min(splat(6), vec_abs(x));
    return vec_fma(-size, normal_tail(size), vec_max(splat(0), x));
}

/* Φ(x) + x φ(x), which is one half plus an odd function. */
INLINE vec vec_gelu_slope(vec x)
{
    const vec size = vec_min(splat(6), vec_abs(x));
    const vec density =
        vec_exp2(size * size * (float)(-M_LOG2E / 2)) * (float)(M_2_SQRTPI * M_SQRT1_2 / 2);
    const vec odd = vec_fma(size, density, 0.5f - normal_tail(size));
    return 0.5f + (vec)((ivec)odd ^ ((ivec)x & INT32_MIN));
}

/* The approximation's (1 + tanh u) / 2 = 1 / (1 + e^(-2u)), where 2u = LINEAR x + CUBIC x³. */
#define GELU_LINEAR ((float)(2 * M_2_SQRTPI * M_SQRT1_2))
#define GELU_CUBIC (GELU_LINEAR * 0.044715f)

INLINE vec gelu_tanh_share(vec x)
{
    const float to_power = (float)-M_LOG2E;
    return logistic2(x *
                     vec_fma(x * x, splat(to_power * GELU_CUBIC), splat(to_power * GELU_LINEAR)));
}

INLINE vec vec_gelu_tanh(vec x)
{
    return vec_max(splat(-20), x) * gelu_tanh_share(x); /* the share never quite reaches zero */
}

INLINE vec vec_gelu_tanh_slope(vec x)
{
    x = vec_min(splat(20), vec_max(splat(-20), x));
    const vec share = gelu_tanh_share(x);
    return vec_fma(x * vec_fma(x * x, splat(3 * GELU_CUBIC), splat(GELU_LINEAR)),
                   share * (1 - share), share);
}

INLINE vec vec_tanh(vec x)
{
    return vec_fma(logistic2(x * (float)(-2 * M_LOG2E)), splat(2), splat(-1));
}

INLINE vec vec_activate(activation act, vec x)
{
    switch (act) {
    case ACTIVATION_RELU:
        return vec_max(splat(0), x);
    case ACTIVATION_TANH:
        return vec_tanh(x);
    case ACTIVATION_GELU:
        return vec_gelu(x);
    case ACTIVATION_GELU_TANH:
        return vec_gelu_tanh(x);
    default:
        return x;
    }
}

INLINE vec vec_activation_slope(activation act, vec x)
{
    switch (act) {
    case ACTIVATION_RELU:
        return (vec)((x > 0) & (ivec)splat(1));
    case ACTIVATION_TANH:
        return 1 - vec_tanh(x) * vec_tanh(x);
    case ACTIVATION_GELU:
        return vec_gelu_slope(x);
    case ACTIVATION_GELU_TANH:
        return vec_gelu_tanh_slope(x);
    default:
        return splat(1);
    }
}
