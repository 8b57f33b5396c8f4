#include "nn/tensor.h"

#include <math.h>

#include "base/numbers.h"
#include "kernels/transpose.h"

enum { TRANSPOSE_BAND = 64 };

double scale_to_unit_length(float *vector, size_t size)
{
    double squares = 0;
    for (size_t i = 0; i < size; i++)
        squares += (double)vector[i] * vector[i];
    const double length = sqrt(squares);
    for (size_t i = 0; length > 0 && i < size; i++)
        vector[i] = (float)(vector[i] / length);
    return length;
}

tensor tensor_new(pass *p, size_t rows, size_t columns)
{
    return (tensor){pass_alloc(p, rows, columns * sizeof(float)), rows, columns};
}

tensor tensor_zeros(pass *p, size_t rows, size_t columns)
{
    const tensor y = tensor_new(p, rows, columns);
    if (!y.data)
        return y;
#pragma omp parallel for schedule(static) num_threads(p->threads)
    for (size_t i = 0; i < rows; i++)
        memset(tensor_row(y, i), 0, columns * sizeof(float));
    return y;
}

tensor tensor_transpose(pass *p, tensor x)
{
    const tensor y = tensor_new(p, x.columns, x.rows);
    if (!y.data)
        return y;
#pragma omp parallel for schedule(static) num_threads(p->threads)
    for (size_t j = 0; j < x.columns; j += TRANSPOSE_BAND)
        transpose(x.data + j, x.rows, min_size(TRANSPOSE_BAND, x.columns - j), x.columns,
                  tensor_row(y, j), y.columns);
    return y;
}

bool require_finite(pass *p, tensor x, const char *what)
{
    const size_t size = p->failed ? 0 : x.rows * x.columns;
    int odd = 0;
#pragma omp simd reduction(| : odd)
    for (size_t i = 0; i < size; i++)
        odd |= !isfinite(x.data[i]);
    if (odd)
        p->failed = !FAIL(&p->cause, ERROR_FORMAT, "the model's %s are not finite", what);
    return !p->failed;
}

void tensor_copy_out(const pass *p, tensor x, float *to)
{
    if (!p->failed)
        memcpy(to, x.data, x.rows * x.columns * sizeof *to);
}

tensor tensor_carry(pass *p, tensor x, tensor room, arena_mark mark)
{
    if (!p->failed) {
        x.data = memcpy(room.data, x.data, x.rows * x.columns * sizeof(float));
        arena_rewind(&p->scratch, mark);
    }
    return x;
}

void add_rows(pass *p, tensor x, float *sums)
{
    if (p->failed)
        return;
#pragma omp parallel for schedule(static) num_threads(p->threads)
    for (size_t j = 0; j < x.columns; j += COLUMN_BAND)
        for (size_t i = 0; i < x.rows; i++)
            add_scaled(sums + j, 1, tensor_row(x, i) + j, min_size(COLUMN_BAND, x.columns - j));
}

tensor gather_forward(pass *p, tensor x, const size_t *rows, size_t count)
{
    if (!rows)
        return x;
    const tensor y = tensor_new(p, count, x.columns);
    if (!y.data)
        return y;
#pragma omp parallel for schedule(static) num_threads(p->threads)
    for (size_t i = 0; i < count; i++)
        memcpy(tensor_row(y, i), tensor_row(x, rows[i]), x.columns * sizeof(float));
    return y;
}

tensor gather_backward(pass *p, size_t x_rows, const size_t *rows, tensor dy)
{
    if (!rows)
        return dy;
    const tensor dx = tensor_zeros(p, x_rows, dy.columns);
    if (!dx.data)
        return dx;
#pragma omp parallel for schedule(static) num_threads(p->threads)
    for (size_t j = 0; j < dy.columns; j += COLUMN_BAND)
        for (size_t i = 0; i < dy.rows; i++)
            add_scaled(tensor_row(dx, rows[i]) + j, 1, tensor_row(dy, i) + j,
                       min_size(COLUMN_BAND, dy.columns - j));
    return dx;
}

tensor mean_forward(pass *p, tensor x, packing sequences)
{
    const tensor y = tensor_zeros(p, sequences.count, x.columns);
    for (size_t s = 0; y.data && s < sequences.count; s++) {
        const size_t first = sequences.starts[s], end = sequences.starts[s + 1];
        for (size_t i = first; i < end; i++)
            add_scaled(tensor_row(y, s), 1 / (float)(end - first), tensor_row(x, i), x.columns);
    }
    return y;
}
