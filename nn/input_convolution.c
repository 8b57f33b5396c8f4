#include "nn/input_convolution.h"

#include "base/numbers.h"

/* Going backward, so many positions' products are held at a time. */
enum { STRETCH = 1536, BLOCK = 96 };

bool input_convolution_init(input_convolution *l, arena *memory, error *err)
{
    const size_t rows = l->taps * l->inputs;
    return banded_allocate(&l->table, rows, l->outputs, memory, err) &&
           (!l->weight_gradient || banded_allocate(&l->transposed, l->outputs, rows, memory, err));
}

void input_convolution_refresh(pass *p, input_convolution *l)
{
    const tensor w = {(float *)l->weight, l->table.rows, l->outputs};
    if (!l->weight_gradient)
        require_finite(p, w, "weights");
    banded_fill(p, l->table, w);
    banded_fill_transposed(p, l->transposed, w);
}

triples input_convolution_forward(pass *p, const input_convolution *l, feature_map x)
{
    const triples t = triples_plan(p, x, l->taps, true, l->outputs);
    const sparse_rows inputs = sparse_compress(p, x.rows, x.rows.data);
    const window_list all = {pass_count_up(p, t.windows.distinct), t.windows.distinct};
    sparse_convolution_forward(p, &t, all, inputs, l->table, l->bias);
    return t;
}

static void add_entries(float *y, float factor, term_run entries)
{
    EACH_TERM (entry, entries)
        y[entry->row] += factor * entry->factor;
}

/* Both sides are sparse. Each tap has rows of its own in the gradient. */
static void learn(pass *p, const input_convolution *l, const triples *t, sparse_rows d_sums)
{
    const sparse_rows x = sparse_compress(p, t->x.rows, t->x.rows.data);
    if (p->failed)
        return;
#pragma omp parallel for schedule(static) num_threads(p->threads)
    for (size_t tap = 0; tap < l->taps; tap++)
        for (size_t i = 0; i < d_sums.rows; i++)
            EACH_TERM (input, x.runs[triple_reads(t, i)[tap]])
                add_entries(l->weight_gradient + (tap * l->inputs + input->row) * l->outputs,
                            input->factor, d_sums.runs[i]);
    for (size_t i = 0; i < d_sums.rows; i++)
        add_entries(l->bias_gradient, 1, d_sums.runs[i]);
}

/* Of the positions from `first` on. */
static void add_input_gradient(pass *p, const input_convolution *l, const triples *t,
                               sparse_rows d_sums, size_t first, tensor dx)
{
    const tensor d_taps = tensor_zeros(p, min_size(STRETCH, d_sums.rows - first),
                                       round_up(l->transposed.columns, TERM_BAND));
    if (p->failed)
        return;
#pragma omp parallel for schedule(static) num_threads(p->threads)
    for (size_t i = 0; i < d_taps.rows; i += BLOCK)
        banded_add(p, l->transposed, d_sums.runs + first + i, nullptr,
                   tensor_rows(d_taps, i, min_size(BLOCK, d_taps.rows - i)));
    for (size_t i = 0; i < d_taps.rows; i++)
        for (size_t tap = 0; tap < l->taps; tap++)
            add_scaled(tensor_row(dx, triple_reads(t, first + i)[tap]), 1,
                       tensor_row(d_taps, i) + tap * l->inputs, l->inputs);
}

void input_convolution_backward(pass *p, const input_convolution *l, const triples *t, tensor dy,
                                tensor dx)
{
    const sparse_rows d_sums = triples_backward_sparse(p, t, dy);
    if (p->learning)
        learn(p, l, t, d_sums);
    const arena_mark mark = arena_here(&p->scratch);
    for (size_t first = 0; dx.data && first < d_sums.rows; first += STRETCH) {
        add_input_gradient(p, l, t, d_sums, first, dx);
        arena_rewind(&p->scratch, mark);
    }
}
