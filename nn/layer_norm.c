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
