#include "nn/attention.h"

#include <omp.h>

#include "base/numbers.h"

tensor attention_forward(pass *p, size_t heads, tensor q, packing queries, tensor k, tensor v,
                         packing keys)
{
    const size_t size = q.columns / heads;
    size_t longest = 0;
    for (size_t s = 0; s < keys.count; s++)
        longest = max_size(longest, keys.starts[s + 1] - keys.starts[s]);

    const tensor y = tensor_new(p, q.rows, q.columns);
    const tensor scratch =
        tensor_new(p, (size_t)p->threads, round_up(attention_scratch_floats(longest, size), 16));
    if (!scratch.data)
        return y;

#pragma omp parallel for collapse(2) schedule(static) num_threads(p->threads)
    for (size_t h = 0; h < heads; h++) {
        for (size_t s = 0; s < keys.count; s++) {
            const size_t query = queries.starts[s], key = keys.starts[s];
            const attention_head head = {
                .q = tensor_row(q, query) + h * size,
                .k = tensor_row(k, key) + h * size,
                .v = tensor_row(v, key) + h * size,
                .y = tensor_row(y, query) + h * size,
                .queries = queries.starts[s + 1] - query,
                .keys = keys.starts[s + 1] - key,
                .size = size,
                .stride = q.columns,
            };
            p->kernels->attention(&head, tensor_row(scratch, (size_t)omp_get_thread_num()));
        }
    }
    return y;
}
