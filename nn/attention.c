#include "nn/attention.h"

#include <omp.h>

#include "base/numbers.h"
#include "nn/dropout.h"

static size_t length_of(packing sequences, size_t s)
{
    return sequences.starts[s + 1] - sequences.starts[s];
}

/* Where head h of sequence s starts in x. */
static float *part_of(const attention *a, tensor x, packing sequences, size_t s, size_t h)
{
    return tensor_row(x, sequences.starts[s]) + h * (x.columns / a->heads);
}

/* Runs every head of every sequence: forward into y or, with `d`, backward from it. */
static void run_heads(pass *p, const attention *a, tensor y, const projections *d)
{
    const size_t size = y.columns / a->heads;
    size_t longest = 0;
    for (size_t s = 0; s < a->keys.count; s++)
        longest = max_size(longest, length_of(a->keys, s));
    const arena_mark mark = arena_here(&p->scratch);
    const tensor scratch =
        tensor_new(p, (size_t)p->threads, round_up(attention_scratch_floats(longest, size, d), 16));
    if (!scratch.data)
        return;

#pragma omp parallel for collapse(2) schedule(static) num_threads(p->threads)
    for (size_t h = 0; h < a->heads; h++) {
        for (size_t s = 0; s < a->keys.count; s++) {
            const size_t queries = length_of(a->queries, s), keys = length_of(a->keys, s);
            const attention_head head = {
                .q = part_of(a, a->of.q, a->queries, s, h),
                .k = part_of(a, a->of.k, a->keys, s, h),
                .v = part_of(a, a->of.v, a->keys, s, h),
                .y = part_of(a, y, a->queries, s, h),
                .queries = queries,
                .keys = keys,
                .size = size,
                .stride = y.columns,
                .keep = a->keep ? a->keep + a->keep_starts[s] + h * queries * keys : nullptr,
            };
            float *room = tensor_row(scratch, (size_t)omp_get_thread_num());
            if (d) {
                const attention_gradients parts = {part_of(a, d->q, a->queries, s, h),
                                                   part_of(a, d->k, a->keys, s, h),
                                                   part_of(a, d->v, a->keys, s, h)};
                p->kernels->attention_backward(&head, &parts, room);
            } else {
                p->kernels->attention(&head, room);
            }
        }
    }
    arena_rewind(&p->scratch, mark);
}

tensor attention_forward(pass *p, attention *a)
{
    const size_t count = a->keys.count;
    size_t *starts = a->keep_starts = pass_alloc(p, count + 1, sizeof *starts);
    const tensor y = tensor_new(p, a->of.q.rows, a->of.q.columns);
    if (p->failed)
        return y;
    starts[0] = 0;
    for (size_t s = 0; s < count; s++)
        starts[s + 1] = starts[s] + a->heads * length_of(a->queries, s) * length_of(a->keys, s);
    a->keep = dropout_draw(p, a->dropout, a->heads * a->omitted_pairs, starts[count]);
    run_heads(p, a, y, nullptr);
    return y;
}

projections attention_backward(pass *p, const attention *a, tensor dy)
{
    const projections d = {tensor_new(p, dy.rows, dy.columns),
                           tensor_new(p, a->of.k.rows, dy.columns),
                           tensor_new(p, a->of.v.rows, dy.columns)};
    run_heads(p, a, dy, &d);
    return d;
}
