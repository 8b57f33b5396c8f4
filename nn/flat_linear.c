#include "nn/flat_linear.h"

#include "base/numbers.h"
#include "nn/activation.h"
#include "nn/multiply.h"

bool flat_linear_prepare(flat_linear *l, size_t positions, const runtime *r, arena *memory,
                         error *err)
{
    const stored_tensor *w = l->whole.weight;
    const size_t outputs = w->shape[0], columns = w->shape[1] / positions;
    /* Its pages are touched only if the stored values need converting. */
    float *room = reallocarray(nullptr, outputs * w->shape[1], sizeof *room);
    bool ok = (room || FAIL_MEMORY(err)) &&
              (l->positions = arena_alloc(memory, positions, sizeof *l->positions, err));
    const float *rows = ok ? stored_rows(w, 0, outputs, room) : nullptr;
    for (size_t i = 0; ok && i < positions; i++)
        if ((ok = gemm_allocate(&l->positions[i], r->kernels->gemm[PRECISION_FP32], outputs,
                                columns, memory, err)))
            gemm_pack_all(&l->positions[i], rows + i * columns, w->shape[1], false, r->threads);
    stored_release(w, 0, outputs);
    free(room);
    return ok;
}

static void find_distinct(pass *p, feature_map x, flat_trace *t)
{
    const size_t count = x.grid.count, length = x.grid.length;
    size_t *places = pass_alloc(p, count, length * sizeof *places);
    size_t *latest = pass_alloc(p, x.rows.rows, sizeof *latest); /* each row's place, plus one */
    *t = (flat_trace){pass_alloc(p, length + 1, sizeof *t->starts),
                      pass_alloc(p, count, length * sizeof *t->members),
                      .places = {places, count, length}};
    if (p->failed)
        return;
    memset(latest, 0, x.rows.rows * sizeof *latest);
    size_t found = 0;
    for (size_t i = 0; i < length; t->starts[++i] = found) {
        t->starts[i] = found;
        for (size_t s = 0; s < count; s++) {
            const size_t row = x.grid.rows[s * length + i];
            if (latest[row] <= t->starts[i]) {
                t->members[found] = row;
                latest[row] = ++found;
            }
            places[s * length + i] = latest[row] - 1;
        }
    }
    t->distinct = gather_forward(p, x.rows, t->members, found);
}

static tensor at_position(tensor all, const flat_trace *t, size_t i)
{
    return tensor_rows(all, t->starts[i], t->starts[i + 1] - t->starts[i]);
}

/* Position i's part of the weight, or its transpose. */
static row_block part_of(const flat_linear *l, size_t i, size_t columns, bool transposed)
{
    const size_t *shape = l->whole.weight->shape;
    return (row_block){(const float *)l->whole.weight->data + i * columns,
                       transposed ? columns : shape[0], transposed ? shape[0] : columns, shape[1],
                       .transposed = transposed};
}

static void multiply_position(pass *p, const flat_linear *l, const flat_trace *t, size_t i,
                              tensor products)
{
    const tensor x = at_position(t->distinct, t, i);
    const epilogue out = {.y = at_position(products, t, i).data, .stride = products.columns};
    if (l->positions) {
        multiply_packed(p, x, &l->positions[i], &out);
    } else {
        const row_block w = part_of(l, i, x.columns, false);
        multiply_block(p, x, &w, &out);
    }
}

tensor flat_linear_forward(pass *p, const flat_linear *l, feature_map x, flat_trace *t)
{
    find_distinct(p, x, t);
    const size_t length = x.grid.length, outputs = l->whole.weight->shape[0];
    const tensor products = tensor_new(p, t->distinct.rows, outputs);
    const tensor sums = tensor_zeros(p, x.grid.count, outputs);
    if (p->failed)
        return sums;
#pragma omp parallel num_threads(p->threads)
    {
        pass own = pass_fork(p);
#pragma omp for schedule(dynamic)
        for (size_t i = 0; i < length; i++)
            multiply_position(&own, l, t, i, products);
#pragma omp for schedule(static) nowait
        for (size_t s = 0; s < sums.rows; s++)
            for (size_t i = 0; i < length; i++)
                add_scaled(tensor_row(sums, s), 1,
                           tensor_row(products, t->places.rows[s * length + i]), outputs);
        pass_join(p, &own);
    }
    return activation_forward(p, l->whole.act, sums, l->whole.bias, &t->before_activation);
}

static void position_backward(pass *p, const flat_linear *l, const flat_trace *t, size_t i,
                              tensor d_sums, tensor d_distinct)
{
    const tensor x = at_position(t->distinct, t, i), d = tensor_zeros(p, x.rows, d_sums.columns);
    for (size_t s = 0; d.data && s < d_sums.rows; s++)
        add_scaled(tensor_row(d, t->places.rows[s * t->places.length + i] - t->starts[i]), 1,
                   tensor_row(d_sums, s), d.columns);
    const row_block w = part_of(l, i, x.columns, true);
    multiply_block(p, d, &w,
                   &(epilogue){.y = at_position(d_distinct, t, i).data, .stride = x.columns});
    if (p->learning)
        add_outer_products(p, d, x, l->whole.weight_gradient + i * x.columns, w.stride);
}

tensor flat_linear_backward(pass *p, const flat_linear *l, size_t x_rows, const flat_trace *t,
                            tensor dy)
{
    const tensor d_sums = activation_backward(p, l->whole.act, t->before_activation, dy);
    const tensor d_distinct = tensor_new(p, t->distinct.rows, t->distinct.columns);
    if (p->failed)
        return d_distinct;
#pragma omp parallel num_threads(p->threads)
    {
        pass own = pass_fork(p);
#pragma omp for schedule(dynamic) nowait
        for (size_t i = 0; i < t->places.length; i++) {
            position_backward(&own, l, t, i, d_sums, d_distinct);
            arena_reset(&own.scratch);
        }
        pass_join(p, &own);
    }
    if (p->learning)
        add_rows(p, d_sums, l->whole.bias_gradient);
    return gather_backward(p, x_rows, t->members, d_distinct);
}
