#include "nn/convolution.h"

/* A sparse multiply-add waits for its own load from L2, and takes about so many dense ones' time.
 */
static constexpr double SPARSE_COST = 2;

bool convolution_init(convolution *l, size_t taps, bool pooled, const kernel_set *kernels,
                      arena *memory, error *err)
{
    const size_t outputs = l->taps.weight->shape[0], inputs = l->taps.weight->shape[1] / taps;
    l->pooled = pooled;
    return toom_cook_init(&l->dense, &l->taps, taps, kernels, memory, err) &&
           banded_allocate(&l->by_input, taps * inputs, outputs, memory, err) &&
           (!l->taps.weight_gradient ||
            banded_allocate(&l->by_output, taps * outputs, inputs, memory, err));
}

void convolution_refresh(pass *p, convolution *l)
{
    const arena_mark mark = arena_here(&p->scratch);
    tensor weights = tensor_new(p, l->dense.outputs, l->by_input.rows);
    if (p->failed)
        return;
    weights.data = (float *)stored_rows(l->taps.weight, 0, weights.rows, weights.data);
    if (!l->taps.weight_gradient)
        require_finite(p, weights, "weights");
    toom_cook_refresh(p, &l->dense, weights);
    banded_fill_transposed(p, l->by_input, weights);
    banded_fill(p, l->by_output, weights);
    arena_rewind(&p->scratch, mark);
}

typedef struct {
    window_list sparse, dense;
} division;

static division division_new(pass *p, const triples *t)
{
    return (division){.sparse.items = pass_alloc(p, t->windows.distinct, sizeof(size_t)),
                      .dense.items = pass_alloc(p, t->windows.distinct, sizeof(size_t))};
}

/* So many `terms` of the window's `values` are not zero. True if it goes the dense way. */
static bool assign(division *d, const triples *t, size_t window, size_t terms, size_t values)
{
    const bool dense = SPARSE_COST * (double)(terms * TRIPLE * triple_taps(t)) >
                       (double)(values * t->windows.size);
    window_list *list = dense ? &d->dense : &d->sparse;
    list->items[list->count++] = window;
    return dense;
}

triples convolution_forward(pass *p, const convolution *l, feature_map x)
{
    const size_t taps = l->by_input.rows / l->dense.inputs;
    const triples t = triples_plan(p, x, taps, l->pooled, l->dense.outputs);
    const arena_mark mark = arena_here(&p->scratch);
    const sparse_rows inputs = sparse_compress(p, x.rows, x.rows.data);
    division d = division_new(p, &t);
    if (p->failed)
        return t;
    const size_t *member = t.windows.members;
    for (size_t window = 0; window < t.windows.distinct; window++) {
        size_t terms = 0;
        for (size_t i = 0; i < t.windows.size; i++)
            terms += inputs.runs[*member++].count;
        assign(&d, &t, window, terms, t.windows.size * inputs.columns);
    }
    sparse_convolution_forward(p, &t, d.sparse, inputs, l->by_input, l->taps.bias);
    toom_cook_forward(p, &l->dense, &t, d.dense);
    arena_rewind(&p->scratch, mark);
    return t;
}

void convolution_backward(pass *p, const convolution *l, const triples *t, tensor dy, tensor dx)
{
    const arena_mark mark = arena_here(&p->scratch);
    const sparse_rows d_sums = triples_backward_sparse(p, t, dy);
    division d = division_new(p, t);
    if (p->failed)
        return;
    for (size_t window = 0; window < t->windows.distinct; window++) {
        const size_t first = TRIPLE * window;
        if (assign(&d, t, window, sparse_terms_in(d_sums, first, TRIPLE), TRIPLE * dy.columns))
            for (size_t i = first; i < first + TRIPLE; i++)
                d_sums.runs[i].count = 0;
    }
    toom_cook_backward(p, &l->dense, t, d.dense, dy, dx);
    sparse_convolution_backward(p, t, d_sums, l->by_output, dx);
    if (p->learning)
        sparse_convolution_learn(p, t, d_sums, l->taps.weight_gradient, l->taps.bias_gradient);
    arena_rewind(&p->scratch, mark);
}
