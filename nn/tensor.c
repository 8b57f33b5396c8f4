#include "nn/tensor.h"

tensor tensor_new(pass *p, size_t rows, size_t columns)
{
    return (tensor){pass_alloc(p, rows, columns * sizeof(float)), rows, columns};
}

tensor gather_forward(pass *p, tensor x, const size_t *rows, size_t count)
{
    if (!rows)
        return x;
    const tensor y = tensor_new(p, count, x.columns);
    for (size_t i = 0; y.data && i < count; i++)
        memcpy(tensor_row(y, i), tensor_row(x, rows[i]), x.columns * sizeof(float));
    return y;
}

tensor mean_forward(pass *p, tensor x, packing sequences)
{
    const tensor y = tensor_new(p, sequences.count, x.columns);
    for (size_t s = 0; y.data && s < sequences.count; s++) {
        const size_t first = sequences.starts[s], end = sequences.starts[s + 1];
        const float share = 1 / (float)(end - first);
        float *mean = memset(tensor_row(y, s), 0, x.columns * sizeof(float));
        for (size_t i = first; i < end; i++)
#pragma omp simd
            for (size_t j = 0; j < x.columns; j++)
                mean[j] += tensor_row(x, i)[j] * share;
    }
    return y;
}
