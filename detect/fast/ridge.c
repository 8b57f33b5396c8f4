#include "detect/fast/ridge.h"

#include <math.h>

#include "detect/lapack.h"

static size_t side_of(const moments *m)
{
    return 1 + m->inputs + m->outputs;
}

bool moments_begin(moments *m, size_t inputs, size_t outputs, arena *memory, error *err)
{
    *m = (moments){inputs, outputs, nullptr};
    return (m->sums = arena_zalloc(memory, side_of(m), side_of(m) * sizeof *m->sums, err));
}

bool moments_add(moments *m, tensor x, tensor y, error *err)
{
    const size_t side = side_of(m);
    double *rows = malloc((x.rows + 1) * side * sizeof *rows);
    if (!rows)
        return FAIL_MEMORY(err);
    for (size_t r = 0; r < x.rows; r++) {
        double *at = rows + r * side;
        *at++ = 1;
        for (size_t i = 0; i < m->inputs; i++)
            *at++ = tensor_row(x, r)[i];
        for (size_t i = 0; i < m->outputs; i++)
            *at++ = tensor_row(y, r)[i];
    }
    const int threads = set_blas_threads(1);
    cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, (int)side, (int)x.rows, 1, rows, (int)side,
                1, m->sums, (int)side);
    set_blas_threads(threads);
    free(rows);
    return true;
}

/* Turns sums into the means, in row 0, and the scatter about them. */
static void centre(double *sums, size_t side)
{
    const double count = fmax(sums[0], 1);
    for (size_t i = 1; i < side; i++)
        for (size_t j = i; j < side; j++)
            sums[i * side + j] -= sums[i] * sums[j] / count;
    for (size_t i = 1; i < side; i++)
        sums[i] /= count;
}

bool ridge_fit(const moments *parts, size_t count, size_t left_out, double penalty, float *map,
               error *err)
{
    const size_t side = side_of(parts), inputs = parts->inputs, outputs = parts->outputs;
    double *sums = calloc(side * side + outputs * inputs, sizeof *sums);
    if (!sums)
        return FAIL_MEMORY(err);
    for (size_t p = 0; p < count; p++)
        for (size_t i = 0; p != left_out && i < side * side; i++)
            sums[i] += parts[p].sums[i];
    centre(sums, side);

    double *scatter = sums + side + 1, *weights = sums + side * side; /* [outputs, inputs] */
    for (size_t i = 0; i < inputs; i++) {
        for (size_t o = 0; o < outputs; o++)
            weights[o * inputs + i] = scatter[i * side + inputs + o];
        double *own = &scatter[i * side + i];
        *own += penalty * (fabs(*own) / fmax(sums[0], 1) + 1e-8);
    }
    int failure;
    const int threads = set_blas_threads(1), size = (int)inputs;
    dposv_("L", &size, &(int){(int)outputs}, scatter, &(int){(int)side}, weights, &size, &failure,
           1);
    set_blas_threads(threads);

    for (size_t o = 0; o < outputs; o++, map += 1 + inputs) {
        double bias = sums[1 + inputs + o];
        for (size_t i = 0; i < inputs; i++) {
            map[1 + i] = (float)weights[o * inputs + i];
            bias -= map[1 + i] * sums[1 + i];
        }
        map[0] = (float)bias;
    }
    free(sums);
    return failure == 0 || FAIL(err, ERROR_FORMAT, "the masked LM's states are not finite");
}
