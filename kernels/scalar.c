/* The twin of every vector kernel, written to be read: what they are tested against. */
#include <stdint.h>
#include <string.h>

#include "base/numbers.h"
#include "kernels/bf16.h"
#include "kernels/descent.h"
#include "kernels/int8.h"
#include "kernels/sets.h"
#include "kernels/transpose.h"

enum { SIDE = 4 }; /* rows in a tile, and in a panel */

void pack_plain(const row_block *block, size_t padded_rows, float *out)
{
    if (block->transposed)
        transpose(block->data, block->depth, block->rows, block->stride, out, block->depth);
    else
        for (size_t i = 0; i < block->rows; i++)
            memcpy(out + i * block->depth, block->data + i * block->stride,
                   block->depth * sizeof *out);
    memset(out + block->rows * block->depth, 0,
           (padded_rows - block->rows) * block->depth * sizeof *out);
}

static size_t fp32_bytes(size_t depth)
{
    return SIDE * depth * sizeof(float);
}

static void fp32_pack(const row_block *block, void *out)
{
    pack_plain(block, SIDE, out);
}

static void fp32_multiply(const tile_product *p)
{
    const float *x = p->tile, *w = p->panel;
    for (size_t i = 0; i < p->rows; i++) {
        for (size_t j = 0; j < SIDE; j++) {
            double sum = 0;
            for (size_t k = 0; k < p->depth; k++)
                sum += (double)x[i * p->depth + k] * w[j * p->depth + k];
            p->sums[i * SIDE + j] = (float)sum;
        }
    }
}

static void bf16_pack(const row_block *block, void *out)
{
    pack_plain(block, SIDE, out);
    for (float *x = out; x < (float *)out + SIDE * block->depth; x++) {
        uint32_t bits;
        memcpy(&bits, x, sizeof bits);
        bits = BF16_ROUNDED(bits, isnan(*x) ? UINT32_MAX : 0);
        memcpy(x, &bits, sizeof bits);
    }
}

typedef struct {
    float scale;
    int8_t values[INT8_BLOCK];
} quantized_block;

static quantized_block quantize(const float *x)
{
    float squares[2] = {}, largest_pair = 0;
    for (size_t k = 0; k < INT8_BLOCK; k++) {
        squares[k / (INT8_BLOCK / 2)] += x[k] * x[k];
        largest_pair = fmaxf(largest_pair, fabsf(x[k]) + fabsf(x[k ^ INT8_WORDS]));
    }
    quantized_block block = {.scale = int8_scale(squares[0], squares[1], largest_pair)};
    for (size_t k = 0; k < INT8_BLOCK; k++)
        block.values[k] = (int8_t)lrintf(x[k] * (1 / block.scale));
    return block;
}

static size_t int8_bytes(size_t depth)
{
    return SIDE * depth / INT8_BLOCK * sizeof(quantized_block);
}

static void int8_pack(const row_block *block, void *packed)
{
    quantized_block *out = packed;
    for (size_t i = 0; i < SIDE; i++) {
        for (size_t start = 0; start < block->depth; start += INT8_BLOCK) {
            float x[INT8_BLOCK] = {};
            for (size_t k = start;
                 i < block->rows && k < min_size(start + INT8_BLOCK, block->depth); k++)
                x[k - start] = block->data[i * block->stride + k] * block->gain[k];
            *out++ = quantize(x);
        }
    }
}

static void int8_multiply(const tile_product *p)
{
    const size_t blocks = p->depth / INT8_BLOCK;
    for (size_t i = 0; i < p->rows; i++) {
        for (size_t j = 0; j < SIDE; j++) {
            const quantized_block *x = (const quantized_block *)p->tile + i * blocks;
            const quantized_block *w = (const quantized_block *)p->panel + j * blocks;
            float sum = 0;
            for (size_t b = 0; b < blocks; b++) {
                int32_t dot = 0;
                for (size_t k = 0; k < INT8_BLOCK; k++)
                    dot += x[b].values[k] * w[b].values[k];
                sum = fmaf((float)dot * w[b].scale, x[b].scale, sum);
            }
            p->sums[i * SIDE + j] = sum;
        }
    }
}

static double activate(activation act, double x)
{
    switch (act) {
    case ACTIVATION_RELU:
        return x < 0 ? 0 : x;
    case ACTIVATION_TANH:
        return tanh(x);
    case ACTIVATION_GELU:
        return x / 2 * (1 + erf(x / M_SQRT2));
    case ACTIVATION_GELU_TANH:
        return x / 2 * (1 + tanh(sqrt(M_2_PI) * (x + 0.044715 * x * x * x)));
    default:
        return x;
    }
}

static void finish(const float *sums, size_t sums_stride, size_t rows, size_t columns,
                   const epilogue *out)
{
    for (size_t i = 0; i < rows; i++) {
        for (size_t j = 0; j < columns; j++) {
            const float x = sums[i * sums_stride + j] + (out->bias ? out->bias[j] : 0);
            if (out->before)
                out->before[i * out->stride + j] = x;
            const float residual = out->residual ? out->residual[i * out->stride + j] : 0;
            out->y[i * out->stride + j] = (float)activate(out->act, x) + residual;
        }
    }
}

/* By central differences, which in double precision are as good as a formula. */
static void activation_backward(activation act, const float *before, const float *dy, size_t size,
                                float *dx)
{
    for (size_t i = 0; i < size; i++) {
        const double x = before[i], step = 1e-6 * fmax(1, fabs(x));
        const double slope = (activate(act, x + step) - activate(act, x - step)) / (2 * step);
        dx[i] = (float)(dy[i] * (act == ACTIVATION_RELU ? x > 0 : slope));
    }
}

static void moments(const float *x, size_t size, float epsilon, double *mean, double *deviation)
{
    double variance = *mean = 0;
    for (size_t i = 0; i < size; i++)
        *mean += x[i] / (double)size;
    for (size_t i = 0; i < size; i++)
        variance += (x[i] - *mean) * (x[i] - *mean) / (double)size;
    *deviation = sqrt(variance + epsilon);
}

static void layer_norm(const float *x, size_t size, const float *gain, const float *bias,
                       float epsilon, float *y)
{
    double mean, deviation;
    moments(x, size, epsilon, &mean, &deviation);
    for (size_t i = 0; i < size; i++)
        y[i] = (float)((x[i] - mean) / deviation * gain[i] + bias[i]);
}

static void layer_norm_backward(const float *x, const float *dy, size_t size, const float *gain,
                                float epsilon, float *dx, float *d_gain)
{
    double mean, deviation, total = 0, along = 0;
    moments(x, size, epsilon, &mean, &deviation);
    for (size_t i = 0; i < size; i++) {
        d_gain[i] = (float)(dy[i] * (x[i] - mean) / deviation);
        total += (double)dy[i] * gain[i];
        along += (double)d_gain[i] * gain[i];
    }
    for (size_t i = 0; i < size; i++) {
        const double unit = (x[i] - mean) / deviation;
        dx[i] = (float)((dy[i] * gain[i] - (total + unit * along) / (double)size) / deviation);
    }
}

static void softmax(float *x, size_t size)
{
    double peak = -INFINITY, total = 0;
    for (size_t i = 0; i < size; i++)
        peak = fmax(peak, x[i]);
    for (size_t i = 0; i < size; i++)
        total += x[i] = (float)exp(x[i] - peak);
    for (size_t i = 0; i < size; i++)
        x[i] = (float)(x[i] / total);
}

static double dot_rows(const attention_head *h, const float *a, size_t i, const float *b, size_t j)
{
    double dot = 0;
    for (size_t d = 0; d < h->size; d++)
        dot += (double)a[i * h->stride + d] * b[j * h->stride + d];
    return dot;
}

/* Row i of `to` gains `factor` times row j of `from`. */
static void add_row(const attention_head *h, float *to, size_t i, double factor, const float *from,
                    size_t j)
{
    for (size_t d = 0; d < h->size; d++)
        to[i * h->stride + d] += (float)(factor * from[j * h->stride + d]);
}

static void clear_rows(const attention_head *h, float *x, size_t rows)
{
    for (size_t i = 0; i < rows; i++)
        memset(x + i * h->stride, 0, h->size * sizeof *x);
}

static void weigh(const attention_head *h, size_t query, float *weights)
{
    for (size_t j = 0; j < h->keys; j++)
        weights[j] = (float)(dot_rows(h, h->q, query, h->k, j) / sqrt((double)h->size));
    softmax(weights, h->keys);
}

static double kept(const attention_head *h, size_t query, size_t key)
{
    return h->keep ? h->keep[query * h->keys + key] : 1;
}

static void attention(const attention_head *h, float *weights)
{
    clear_rows(h, h->y, h->queries);
    for (size_t i = 0; i < h->queries; i++) {
        weigh(h, i, weights);
        for (size_t j = 0; j < h->keys; j++)
            add_row(h, h->y, i, weights[j] * kept(h, i, j), h->v, j);
    }
}

static void attention_backward(const attention_head *h, const attention_gradients *d,
                               float *weights)
{
    clear_rows(h, d->q, h->queries);
    clear_rows(h, d->k, h->keys);
    clear_rows(h, d->v, h->keys);
    for (size_t i = 0; i < h->queries; i++) {
        weigh(h, i, weights);
        double expected = 0;
        for (size_t j = 0; j < h->keys; j++)
            expected += weights[j] * kept(h, i, j) * dot_rows(h, h->y, i, h->v, j);
        for (size_t j = 0; j < h->keys; j++) {
            const double d_weight = kept(h, i, j) * dot_rows(h, h->y, i, h->v, j);
            const double d_score = weights[j] * (d_weight - expected) / sqrt((double)h->size);
            add_row(h, d->q, i, d_score, h->k, j);
            add_row(h, d->k, j, d_score, h->q, i);
            add_row(h, d->v, j, weights[j] * kept(h, i, j), h->y, i);
        }
    }
}

static void mix(const float *const *rows, const float *factors, size_t count, size_t size, float *y)
{
    for (size_t j = 0; j < size; j++) {
        double sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += (double)factors[i] * rows[i][j];
        y[j] = (float)sum;
    }
}

static uint32_t list_terms(const float *pattern, const float *values, size_t size, term *terms)
{
    uint32_t count = 0;
    for (uint32_t j = 0; j < size; j++) {
        if (terms && pattern[j] != 0)
            terms[count] = (term){j, values[j]};
        count += pattern[j] != 0;
    }
    return count;
}

static void add_terms(const term_run *runs, size_t count, term_table table, size_t size, float *y)
{
    for (size_t j = 0; j < size; j++) {
        double sum = y[j];
        for (const term_run *run = runs; run < runs + count; run++)
            EACH_TERM (t, *run)
                sum += (double)t->factor * table.data[(run->first_row + t->row) * table.stride + j];
        y[j] = (float)sum;
    }
}

#define PRODUCT_OF_FLOATS(pack)    \
    {                              \
        .tile_rows = SIDE,         \
        .panel_width = SIDE,       \
        .depth_unit = 1,           \
        .slice_depth = SIZE_MAX,   \
        .block_rows = 64,          \
        .tile_bytes = fp32_bytes,  \
        .panel_bytes = fp32_bytes, \
        .pack_tile = (pack),       \
        .pack_panel = (pack),      \
        .multiply = fp32_multiply, \
    }

static const gemm_kernel gemm_fp32 = PRODUCT_OF_FLOATS(fp32_pack);
static const gemm_kernel gemm_bf16 = PRODUCT_OF_FLOATS(bf16_pack);

static const gemm_kernel gemm_int8 = {
    .tile_rows = SIDE,
    .panel_width = SIDE,
    .depth_unit = INT8_BLOCK,
    .slice_depth = SIZE_MAX,
    .block_rows = 64,
    .equalized = true,
    .tile_bytes = int8_bytes,
    .panel_bytes = int8_bytes,
    .pack_tile = int8_pack,
    .pack_panel = int8_pack,
    .multiply = int8_multiply,
};

const kernel_set kernels_scalar = {
    .name = "scalar",
    .gemm = {&gemm_fp32, &gemm_int8, &gemm_bf16},
    .finish = finish,
    .activation_backward = activation_backward,
    .attention = attention,
    .attention_backward = attention_backward,
    .layer_norm = layer_norm,
    .layer_norm_backward = layer_norm_backward,
    .softmax = softmax,
    .mix = mix,
    .list_terms = list_terms,
    .add_terms = add_terms,
    .sum_squares = sum_squares,
    .descend = descend,
    .window_peaks = scalar_window_peaks,
    .lstm = scalar_lstm,
    .lstm_backward = scalar_lstm_backward,
};
