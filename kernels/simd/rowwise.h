/* Kernels that run along one row: a product's epilogue, LayerNorm, softmax and weighted sums. */
#pragma once

#include "kernels/simd/functions.h"

INLINE void finish_with(activation act, const float *sums, size_t sums_stride, size_t rows,
                        size_t columns, epilogue out)
{
    for (size_t i = 0; i < rows; i++) {
#pragma GCC unroll 4
        for (size_t j = 0; j < columns; j += LANES) {
            const vec bias = out.bias ? vec_load_at(out.bias, j, columns, 0) : splat(0);
            const vec before = vec_load_at(sums + i * sums_stride, j, columns, 0) + bias;
            if (out.before)
                vec_store_at(out.before + i * out.stride, j, columns, before);
            vec y = vec_activate(act, before);
            if (out.residual)
                y += vec_load_at(out.residual + i * out.stride, j, columns, 0);
            vec_store_at(out.y + i * out.stride, j, columns, y);
        }
    }
}

static void finish(const float *sums, size_t sums_stride, size_t rows, size_t columns,
                   const epilogue *out)
{
    /* The two common cases get loops of their own, without bounds checks. */
    if (columns == PANEL_WIDTH && out->act == ACTIVATION_NONE)
        finish_with(ACTIVATION_NONE, sums, sums_stride, rows, PANEL_WIDTH, *out);
    else if (columns == PANEL_WIDTH && out->act == ACTIVATION_GELU)
        finish_with(ACTIVATION_GELU, sums, sums_stride, rows, PANEL_WIDTH, *out);
    else
        finish_with(out->act, sums, sums_stride, rows, columns, *out);
}

static void activation_backward(activation act, const float *before, const float *dy, size_t size,
                                float *dx)
{
    for (size_t i = 0; i < size; i += LANES)
        vec_store_at(dx, i, size,
                     vec_load_at(dy, i, size, 0) *
                         vec_activation_slope(act, vec_load_at(before, i, size, 0)));
}

/* A row, and what brings it to zero mean and unit variance. */
typedef struct {
    const float *x;
    size_t size;
    float mean, scale;
} normalized_row;

INLINE normalized_row normalize(const float *x, size_t size, float epsilon)
{
    vec total = {}, squares = {};
    for (size_t i = 0; i < size; i += LANES)
        total += vec_load_at(x, i, size, 0);
    const float mean = vec_sum(total) / (float)size;

    for (size_t i = 0; i < size; i += LANES) {
        const vec centred = vec_load_at(x, i, size, mean) - mean;
        squares += centred * centred;
    }
    return (normalized_row){x, size, mean, 1 / sqrtf(vec_sum(squares) / (float)size + epsilon)};
}

INLINE vec unit_at(normalized_row row, size_t i)
{
    return (vec_load_at(row.x, i, row.size, row.mean) - row.mean) * row.scale;
}

static void layer_norm(const float *x, size_t size, const float *gain, const float *bias,
                       float epsilon, float *y)
{
    const normalized_row row = normalize(x, size, epsilon);
    for (size_t i = 0; i < size; i += LANES)
        vec_store_at(
            y, i, size,
            vec_fma(unit_at(row, i), vec_load_at(gain, i, size, 0), vec_load_at(bias, i, size, 0)));
}

/* With g = dy gain: dx = (g - mean(g) - unit mean(g unit)) scale. */
static void layer_norm_backward(const float *x, const float *dy, size_t size, const float *gain,
                                float epsilon, float *dx, float *d_gain)
{
    const normalized_row row = normalize(x, size, epsilon);
    vec total = {}, along = {};
    for (size_t i = 0; i < size; i += LANES) {
        const vec d = vec_load_at(dy, i, size, 0), g = d * vec_load_at(gain, i, size, 0);
        total += g;
        along += g * unit_at(row, i);
        vec_store_at(d_gain, i, size, d * unit_at(row, i));
    }
    const float mean = vec_sum(total) / (float)size, mean_along = vec_sum(along) / (float)size;
    for (size_t i = 0; i < size; i += LANES) {
        const vec g = vec_load_at(dy, i, size, 0) * vec_load_at(gain, i, size, 0);
        vec_store_at(dx, i, size, (g - mean - unit_at(row, i) * mean_along) * row.scale);
    }
}

/* Turns x into softmax's numerators, and returns their sum. */
INLINE float exponentiate(float *x, size_t size)
{
    vec peaks = splat(-INFINITY), total = {};
    for (size_t i = 0; i < size; i += LANES)
        peaks = vec_max(peaks, vec_load_at(x, i, size, -INFINITY));
    const float peak = vec_peak(peaks);

    for (size_t i = 0; i < size; i += LANES) {
        const vec below_peak = vec_load_at(x, i, size, -INFINITY) - peak;
        const vec numerator = vec_exp2_floored(below_peak * (float)M_LOG2E);
        total += numerator;
        vec_store_at(x, i, size, numerator);
    }
    return vec_sum(total);
}

static void softmax(float *x, size_t size)
{
    const float scale = 1 / exponentiate(x, size);
    for (size_t i = 0; i < size; i += LANES)
        vec_store_at(x, i, size, vec_load_at(x, i, size, 0) * scale);
}

static void mix(const float *const *rows, const float *factors, size_t count, size_t size, float *y)
{
    enum { VECTORS = 8 }; /* enough sums to hide the multiply-add's latency */
    size_t at = 0;
    for (; at + VECTORS * LANES <= size; at += VECTORS * LANES) {
        vec sums[VECTORS] = {};
        for (size_t i = 0; i < count; i++)
            EACH (j, VECTORS)
                sums[j] = vec_fma(splat(factors[i]), vec_load(rows[i] + at + j * LANES), sums[j]);
        EACH (j, VECTORS)
            vec_store(y + at + j * LANES, sums[j]);
    }
    for (; at < size; at += LANES) {
        vec sum = {};
        for (size_t i = 0; i < count; i++)
            sum = vec_fma(splat(factors[i]), vec_load_at(rows[i], at, size, 0), sum);
        vec_store_at(y, at, size, sum);
    }
}
