#include "nn/flat_linear.h"

#include "base/numbers.h"
#include "nn/activation.h"
#include "nn/sparse.h"

/* Threads share out the distinct rows, so many at a time. */
enum { BLOCK_ROWS = 64 };

bool flat_linear_init(flat_linear *l, arena *memory, error *err)
{
    const size_t *shape = l->whole.weight->shape;
    return banded_allocate(&l->table, shape[1], shape[0], memory, err);
}

void flat_linear_refresh(pass *p, flat_linear *l)
{
    const stored_tensor *w = l->whole.weight;
    const arena_mark mark = arena_here(&p->scratch);
    float *room = tensor_new(p, TERM_BAND, l->table.rows).data;
    for (size_t j = 0; room && j < l->table.columns; j += TERM_BAND) {
        const banded_table band = banded_band(l->table, j);
        const tensor rows = {(float *)stored_rows(w, j, band.columns, room), band.columns,
                             band.rows};
        banded_fill_transposed(p, band, rows);
        if (!l->whole.weight_gradient && require_finite(p, rows, "weights"))
            stored_release(w, j, band.columns);
    }
    arena_rewind(&p->scratch, mark);
}

static void find_distinct(pass *p, feature_map x, flat_trace *t)
{
    const size_t count = x.grid.count, length = x.grid.length;
    size_t *places = pass_alloc(p, count, length * sizeof *places);
    size_t *latest = pass_alloc(p, x.rows.rows, sizeof *latest); /* each row's place, plus one */
    *t = (flat_trace){x.rows.rows, pass_alloc(p, length + 1, sizeof *t->starts),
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

tensor flat_linear_forward(pass *p, const flat_linear *l, feature_map x, flat_trace *t)
{
    find_distinct(p, x, t);
    const size_t length = x.grid.length, outputs = l->whole.weight->shape[0];
    const sparse_rows inputs = sparse_compress(p, t->distinct, t->distinct.data);
    const tensor products = tensor_zeros(p, inputs.rows, outputs);
    const tensor sums = tensor_zeros(p, x.grid.count, outputs);
    if (p->failed)
        return sums;
    for (size_t i = 0; i < length; i++)
        for (size_t row = t->starts[i]; row < t->starts[i + 1]; row++)
            inputs.runs[row].first_row = (uint32_t)(i * inputs.columns);
#pragma omp parallel num_threads(p->threads)
    {
#pragma omp for schedule(dynamic)
        for (size_t row = 0; row < inputs.rows; row += BLOCK_ROWS)
            banded_add(p, l->table, inputs.runs + row, nullptr,
                       tensor_rows(products, row, min_size(BLOCK_ROWS, inputs.rows - row)));
#pragma omp for schedule(static) nowait
        for (size_t s = 0; s < sums.rows; s++)
            for (size_t i = 0; i < length; i++)
                add_scaled(tensor_row(sums, s), 1,
                           tensor_row(products, t->places.rows[s * length + i]), outputs);
    }
    return activation_forward(p, l->whole.act, sums, l->whole.bias, &t->before_activation);
}

/* Row i of y, which are `stride` apart, gains row i of x times the table. */
static void add_product(const pass *p, sparse_rows x, term_table table, size_t columns, float *y,
                        size_t stride)
{
    for (size_t i = 0; !p->failed && i < x.rows; i++)
        if (x.runs[i].count > 0)
            p->kernels->add_terms(&x.runs[i], 1, table, columns, y + i * stride);
}

static void position_backward(pass *p, const flat_linear *l, const flat_trace *t, size_t i,
                              tensor d_sums, tensor d_distinct)
{
    const tensor x = at_position(t->distinct, t, i), d = tensor_zeros(p, x.rows, d_sums.columns);
    for (size_t s = 0; d.data && s < d_sums.rows; s++)
        add_scaled(tensor_row(d, t->places.rows[s * t->places.length + i] - t->starts[i]), 1,
                   tensor_row(d_sums, s), d.columns);
    const sparse_rows entries = sparse_compress(p, d, d.data);
    const tensor w = linear_weights(&l->whole);
    add_product(p, entries, (term_table){w.data + i * x.columns, w.columns}, x.columns,
                at_position(d_distinct, t, i).data, x.columns);
    if (p->learning)
        add_product(p, sparse_transpose(p, entries), (term_table){x.data, x.columns}, x.columns,
                    l->whole.weight_gradient + i * x.columns, w.columns);
}

tensor flat_linear_backward(pass *p, const flat_linear *l, const flat_trace *t, tensor dy)
{
    const tensor d_sums = activation_backward(p, l->whole.act, t->before_activation, dy);
    const tensor d_distinct = tensor_zeros(p, t->distinct.rows, t->distinct.columns);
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
    return gather_backward(p, t->x_rows, t->members, d_distinct);
}
