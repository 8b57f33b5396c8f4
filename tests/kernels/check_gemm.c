#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "kernels/gemm.h"
#include "kernels/int8.h"
#include "kernels/sets.h"
#include "tests/kernels/check.h"

typedef struct {
    size_t rows, outputs, depth;
    float *x, *w;
    bool unit_gains; /* no equalizing, so that int8 sees the values as given */
} product;

/* Outputs come out near unit size. */
static product random_product(trial *t, size_t rows, size_t outputs, size_t depth)
{
    return (product){rows,
                     outputs,
                     depth,
                     random_floats(t, rows * depth, 1),
                     random_floats(t, outputs * depth, 1 / sqrtf((float)depth)),
                     false};
}

static void run_into(trial *t, const kernel_set *kernels, precision precision_used, int threads,
                     const product *p, const epilogue *out)
{
    error err;
    packed_matrix w;
    if (!gemm_allocate(&w, kernels->gemm[precision_used], p->outputs, p->depth, &t->memory, &err))
        abort();
    memset(w.panels, 0xFF, w.panel_count * w.panel_bytes); /* packing must not count on zeros */
    gemm_equalize(&w, p->w, p->unit_gains ? 0 : p->outputs);
    for (size_t panel = 0; panel < w.panel_count; panel++)
        gemm_pack(&w, panel, p->w + panel * w.kernel->panel_width * p->depth);
    if (!gemm(kernels, threads, p->x, p->rows, &w, out, &t->memory, &err))
        abort();
}

static float *run(trial *t, const kernel_set *kernels, precision precision_used, int threads,
                  const product *p)
{
    const epilogue out = {.y = random_floats(t, p->rows * p->outputs, 0), .stride = p->outputs};
    run_into(t, kernels, precision_used, threads, p, &out);
    return out.y;
}

/* Only the last precision can be lacking. */
static bool has(const trial *t, precision p)
{
    return p < PRECISION_COUNT && t->kernels->gemm[p];
}

static double dot(const float *a, const float *b, size_t size)
{
    double sum = 0;
    for (size_t k = 0; k < size; k++)
        sum += (double)a[k] * b[k];
    return sum;
}

/* Tails of tiles, panels, vectors, blocks, slices and row blocks, on each instruction set. */
static const size_t shapes[][3] = {
    {1, 1, 1},    {2, 3, 5},      {3, 16, 8},     {4, 17, 36},  {5, 63, 127}, {6, 64, 128},
    {7, 65, 129}, {13, 130, 300}, {11, 20, 1700}, {2, 400, 20}, {613, 5, 19},
};

void gemm_matches_the_definition(trial *t)
{
    /* The rounding of fp32; and six standard deviations of int8's and of bf16's. */
    static const double tolerances[PRECISION_COUNT] = {1e-5, 0.12, 0.02};
    for (size_t s = 0; s < COUNT_OF(shapes) * PRECISION_COUNT; s++) {
        if (!t->kernels->gemm[s % PRECISION_COUNT])
            continue;
        const size_t *shape = shapes[s / PRECISION_COUNT], stride = shape[1] + 3;
        const product p = random_product(t, shape[0], shape[1], shape[2]);
        float *y = random_floats(t, p.rows * stride, 1),
              *expected = copy_floats(t, y, p.rows * stride);
        const epilogue out = {
            random_floats(t, p.outputs, 1), ACTIVATION_RELU, y, y, stride, nullptr};
        run_into(t, t->kernels, s % PRECISION_COUNT, 2, &p, &out);

        for (size_t i = 0; i < p.rows; i++) {
            for (size_t j = 0; j < p.outputs; j++)
                expected[i * stride + j] += (float)fmax(
                    0, dot(p.x + i * p.depth, p.w + j * p.depth, p.depth) + out.bias[j]);
            check_close(t, "y", y + i * stride, expected + i * stride, p.outputs,
                        tolerances[s % PRECISION_COUNT]);
            check_close(t, "gap", y + i * stride + p.outputs, expected + i * stride + p.outputs, 3,
                        0);
        }
    }
}

void gemm_is_accurate_with_outliers_and_at_any_scale(trial *t)
{
    static const float scales[] = {1, 0, 1e-12f, 1e-4f, 1e4f, 1e12f};
    const product p = random_product(t, COUNT_OF(scales), COUNT_OF(scales), 768);
    for (size_t i = 0; i < p.rows; i++) {
        p.x[i * p.depth + 308] = 50;
        for (size_t k = 0; k < p.depth; k++) {
            p.x[i * p.depth + k] *= scales[i];
            p.w[i * p.depth + k] *= scales[i];
        }
    }
    const float *y = run(t, t->kernels, PRECISION_FP32, 1, &p);
    for (size_t i = 0; i < p.rows * p.outputs; i++) {
        const float *x = p.x + i / p.outputs * p.depth, *w = p.w + i % p.outputs * p.depth;
        const double norms = sqrt(dot(x, x, p.depth) * dot(w, w, p.depth));
        check_close(t, "y", &y[i], &(float){(float)dot(x, w, p.depth)}, 1, 2e-7 * norms);
    }
}

void gemm_rows_ignore_neighbours_and_threads(trial *t)
{
    const product all = random_product(t, 23, 70, 420);
    /* BLAS makes no such promise. */
    const bool own_fp32 = t->kernels->gemm[PRECISION_FP32] != &gemm_blas;
    for (precision p = own_fp32 ? PRECISION_FP32 : PRECISION_INT8; has(t, p); p++) {
        const float *together = run(t, t->kernels, p, 3, &all);
        for (size_t first = 1, rows = 1; rows <= 6; first += rows++) {
            product some = all;
            some.x += first * all.depth;
            some.rows = rows;
            check_close(t, "y", run(t, t->kernels, p, 1, &some), together + first * all.outputs,
                        rows * all.outputs, 0);
        }
    }
}

static void check_transposes(trial *t, precision used)
{
    for (size_t s = 0; s < COUNT_OF(shapes); s++) {
        const product p = random_product(t, shapes[s][0], shapes[s][1], shapes[s][2]);
        const size_t stride = p.outputs + 3;
        float *columns = random_floats(t, p.depth * stride - 3, 1);
        for (size_t i = 0; i < p.outputs * p.depth; i++)
            columns[i % p.depth * stride + i / p.depth] = p.w[i];

        error err;
        packed_matrix w;
        const epilogue out = {.y = random_floats(t, p.rows * p.outputs, 0), .stride = p.outputs};
        if (!gemm_allocate(&w, t->kernels->gemm[used], p.outputs, p.depth, &t->memory, &err))
            abort();
        gemm_pack_all(&w, columns, stride, true, 2);
        if (!gemm(t->kernels, 2, p.x, p.rows, &w, &out, &t->memory, &err))
            abort();
        check_close(t, "y", out.y, run(t, t->kernels, used, 1, &p), p.rows * p.outputs, 0);
    }
}

void gemm_packs_a_transpose_alike(trial *t)
{
    check_transposes(t, PRECISION_FP32);
    if (has(t, PRECISION_BF16))
        check_transposes(t, PRECISION_BF16);
}

/* Eight bits of precision, and at a tie the even neighbour. */
static float nearest_bf16(float x)
{
    int exponent;
    const float fraction = frexpf(x, &exponent);
    return ldexpf(rintf(256 * fraction), exponent - 8);
}

void bf16_is_fp32_of_the_rounded_values(trial *t)
{
    for (size_t s = 0; has(t, PRECISION_BF16) && s < COUNT_OF(shapes); s++) {
        const product p = random_product(t, shapes[s][0], shapes[s][1], shapes[s][2]);
        for (size_t i = 0; i < p.rows; i++)
            p.x[i * p.depth] = (float)(257 + 2 * i) / 256; /* ties */
        const float *y = run(t, t->kernels, PRECISION_BF16, 2, &p);
        for (size_t i = 0; i < p.rows * p.depth; i++)
            p.x[i] = nearest_bf16(p.x[i]);
        for (size_t i = 0; i < p.outputs * p.depth; i++)
            p.w[i] = nearest_bf16(p.w[i]);
        check_close(t, "y", y, run(t, &kernels_scalar, PRECISION_FP32, 1, &p), p.rows * p.outputs,
                    1e-5);
    }
}

void gemm_passes_nan_on(trial *t)
{
    for (precision p = 0; has(t, p); p++) {
        const product two = random_product(t, 2, 3, 200);
        two.x[7] = NAN;
        const float *y = run(t, t->kernels, p, 1, &two);
        CHECK(t, isnan(y[0]) && isfinite(y[3]), "rows start with %g and %g", y[0], y[3]);
        two.w[200 + 70] = NAN;
        y = run(t, t->kernels, p, 1, &two);
        CHECK(t, isnan(y[4]), "a NaN weight gave %g", y[4]);
    }
}

void int8_matches_the_scalar_twin_exactly(trial *t)
{
    for (size_t s = 0; s < COUNT_OF(shapes); s++) {
        product p = random_product(t, shapes[s][0], shapes[s][1], shapes[s][2]);
        p.unit_gains = true;
        /* Whole numbers, whose squares sum exactly in any order. */
        for (size_t i = 0; i < p.rows * p.depth; i++)
            p.x[i] = roundf(p.x[i] * (i % 97 ? 10 : 300));
        /* Weights that point along a row, or against it, drive the sums to their bound. */
        for (size_t i = 0; i < p.outputs * p.depth; i++)
            p.w[i] = p.x[i % (p.rows * p.depth)] * (i / p.depth % 3 ? 1 : -1);
        check_close(t, "y", run(t, t->kernels, PRECISION_INT8, 2, &p),
                    run(t, &kernels_scalar, PRECISION_INT8, 1, &p), p.rows * p.outputs, 0);
    }
}

/* Rows that are their own quantization, at the format's limits, and their negatives. */
void int8_is_exact_at_the_extremes(trial *t)
{
    enum { HALF = INT8_BLOCK / 2 };
    float x[6][INT8_BLOCK] = {[1] = {[0] = 127, [HALF] = 127}, [2] = {[0] = 64, [INT8_WORDS] = 63}};
    for (size_t k = 0; k < INT8_BLOCK; k++) {
        x[0][k] = k % HALF == 0 ? 36 : k % HALF == 1 ? 5 : 22; /* each half's norm is 177 */
        for (size_t i = 0; i < 3; i++)
            x[3 + i][k] = -x[i][k];
    }
    const product p = {6, 6, INT8_BLOCK, (float *)x, (float *)x, true};
    const float *y = run(t, t->kernels, PRECISION_INT8, 1, &p);
    CHECK(t, y[0] == 2 * 177 * 177 && y[3] == -2 * 177 * 177, "found %g and %g", y[0], y[3]);
    for (size_t i = 0; i < 36; i++)
        check_close(t, "y", &y[i], &(float){(float)dot(x[i / 6], x[i % 6], INT8_BLOCK)}, 1, 0);
}
