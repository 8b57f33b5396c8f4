#include "nn/activation.h"

tensor activation_forward(pass *p, activation act, tensor x, const float *bias, float **before)
{
    *before = p->recording ? tensor_new(p, x.rows, x.columns).data : nullptr;
    const tensor y = tensor_new(p, x.rows, x.columns);
    if (!y.data)
        return y;
#pragma omp parallel for schedule(static) num_threads(p->threads)
    for (size_t i = 0; i < x.rows; i++) {
        const epilogue out = {bias, act, .y = tensor_row(y, i),
                              .before = *before ? *before + i * x.columns : nullptr};
        p->kernels->finish(tensor_row(x, i), x.columns, 1, x.columns, &out);
    }
    return y;
}

tensor activation_backward(pass *p, activation act, const float *before, tensor dy)
{
    const tensor d = tensor_new(p, dy.rows, dy.columns);
    if (!d.data)
        return d;
#pragma omp parallel for schedule(static) num_threads(p->threads)
    for (size_t i = 0; i < d.rows; i++)
        p->kernels->activation_backward(act, before + i * d.columns, tensor_row(dy, i), d.columns,
                                        tensor_row(d, i));
    return d;
}
