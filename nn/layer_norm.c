#include "nn/layer_norm.h"

tensor layer_norm_forward(pass *p, const layer_norm *l, tensor x)
{
    const tensor y = tensor_new(p, x.rows, x.columns);
    if (!y.data)
        return y;
#pragma omp parallel for schedule(static) num_threads(p->threads)
    for (size_t i = 0; i < x.rows; i++)
        p->kernels->layer_norm(tensor_row(x, i), x.columns, l->gain, l->bias, l->epsilon,
                               tensor_row(y, i));
    return y;
}

tensor layer_norm_backward(pass *p, const layer_norm *l, tensor x, tensor dy)
{
    const tensor dx = tensor_new(p, x.rows, x.columns), d_gain = tensor_new(p, x.rows, x.columns);
    if (p->failed)
        return dx;
#pragma omp parallel for schedule(static) num_threads(p->threads)
    for (size_t i = 0; i < x.rows; i++)
        p->kernels->layer_norm_backward(tensor_row(x, i), tensor_row(dy, i), x.columns, l->gain,
                                        l->epsilon, tensor_row(dx, i), tensor_row(d_gain, i));
    if (p->learning) {
        add_rows(p, d_gain, l->gain_gradient);
        add_rows(p, dy, l->bias_gradient);
    }
    return dx;
}
