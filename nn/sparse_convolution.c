#include "nn/sparse_convolution.h"

#include "base/numbers.h"
#include "nn/multiply.h"

/* What is not zero in a tensor: row i has entries [starts[i], starts[i + 1]). */
typedef struct {
    size_t *starts;
    uint32_t *columns;
    float *values;
} sparse_rows;

static sparse_rows compress(pass *p, tensor x)
{
    const sparse_rows s = {pass_alloc(p, x.rows + 1, sizeof *s.starts),
                           pass_alloc(p, x.rows, x.columns * sizeof *s.columns),
                           tensor_new(p, x.rows, x.columns).data};
    for (size_t i = 0, count = 0; !p->failed && i < x.rows; s.starts[++i] = count) {
        s.starts[i] = count;
        for (uint32_t j = 0; j < x.columns; j++) {
            s.columns[count] = j;
            s.values[count] = tensor_row(x, i)[j];
            count += s.values[count] != 0;
        }
    }
    return s;
}

/* The rows of the weight that one output sums, and their factors. */
typedef struct {
    const float **rows;
    float *factors;
    size_t count;
} terms;

static terms terms_new(pass *p, const sparse_convolution *l)
{
    const size_t most = l->taps * l->inputs;
    return (terms){pass_alloc(p, most, sizeof(float *)), tensor_new(p, 1, most).data, 0};
}

/* Of output i of a window, in `table`, which is laid out like the weight. */
static void list_terms(const sparse_convolution *l, const sparse_rows *x, const triples *t,
                       size_t window, size_t i, const float *table, terms *out)
{
    const size_t *members = t->windows.members + window * t->windows.size + i;
    out->count = 0;
    for (size_t tap = 0; tap < l->taps; tap++) {
        for (size_t at = x->starts[members[tap]]; at < x->starts[members[tap] + 1]; at++) {
            out->rows[out->count] = table + (tap * l->inputs + x->columns[at]) * l->outputs;
            out->factors[out->count++] = x->values[at];
        }
    }
}

triples sparse_convolution_forward(pass *p, const sparse_convolution *l, feature_map x)
{
    const triples t = triples_plan(p, x, l->taps, true, l->outputs);
    const sparse_rows entries = compress(p, x.rows);
    if (p->failed)
        return t;
#pragma omp parallel num_threads(p->threads)
    {
        pass own = pass_fork(p);
        terms sum = terms_new(&own, l);
        const tensor sums = tensor_new(&own, TRIPLE, l->outputs);
#pragma omp for schedule(static) nowait
        for (size_t window = 0; window < t.windows.distinct; window++) {
            if (own.failed)
                continue;
            for (size_t i = 0; i < TRIPLE; i++) {
                list_terms(l, &entries, &t, window, i, l->weight, &sum);
                p->kernels->mix(sum.rows, sum.factors, sum.count, l->outputs, tensor_row(sums, i));
            }
            triple_finish(&t, window, sums.data, l->bias);
        }
        pass_join(p, &own);
    }
    return t;
}

/* `d_sums` is of the windows from `first` on. Windows share rows, so threads share out columns. */
static void learn(pass *p, const sparse_convolution *l, const sparse_rows *x, const triples *t,
                  size_t first, tensor d_sums)
{
#pragma omp parallel num_threads(p->threads)
    {
        pass own = pass_fork(p);
        terms sum = terms_new(&own, l);
#pragma omp for schedule(static) nowait
        for (size_t j = 0; j < l->outputs; j += COLUMN_BAND) {
            for (size_t r = 0; !own.failed && r < d_sums.rows; r++) {
                list_terms(l, x, t, first + r / TRIPLE, r % TRIPLE, l->weight_gradient + j, &sum);
                for (size_t k = 0; k < sum.count; k++)
                    p->kernels->mix((const float *[]){sum.rows[k], tensor_row(d_sums, r) + j},
                                    (const float[]){1, sum.factors[k]}, 2,
                                    min_size(COLUMN_BAND, l->outputs - j), (float *)sum.rows[k]);
            }
        }
        pass_join(p, &own);
    }
    add_rows(p, d_sums, l->bias_gradient);
}

static void add_input_gradient(pass *p, const sparse_convolution *l, const triples *t, size_t first,
                               tensor d_sums, tensor dx)
{
    const tensor w = {(float *)l->weight, l->taps * l->inputs, l->outputs};
    const tensor d_taps = tensor_new(p, d_sums.rows, w.rows);
    multiply_by_transpose(p, d_sums, w, &(epilogue){.y = d_taps.data, .stride = d_taps.columns});
    for (size_t r = 0; !p->failed && r < d_sums.rows; r++) {
        const size_t *members =
            t->windows.members + (first + r / TRIPLE) * t->windows.size + r % TRIPLE;
        for (size_t tap = 0; tap < l->taps; tap++)
            add_scaled(tensor_row(dx, members[tap]), 1, tensor_row(d_taps, r) + tap * l->inputs,
                       l->inputs);
    }
}

void sparse_convolution_backward(pass *p, const sparse_convolution *l, const triples *t, tensor dy,
                                 tensor dx)
{
    const sparse_rows entries = compress(p, t->x.rows);
    const tensor room = tensor_new(p, TRIPLES_CHUNK * TRIPLE, l->outputs);
    const arena_mark mark = arena_here(&p->scratch);
    for (size_t first = 0; !p->failed && first < t->windows.distinct; first += TRIPLES_CHUNK) {
        const size_t count = min_size(TRIPLES_CHUNK, t->windows.distinct - first);
        const tensor d_sums = tensor_rows(room, 0, count * TRIPLE);
#pragma omp parallel for schedule(static) num_threads(p->threads)
        for (size_t r = 0; r < count; r++)
            triple_backward(t, first + r, dy, tensor_row(d_sums, r * TRIPLE));
        if (p->learning)
            learn(p, l, &entries, t, first, d_sums);
        if (dx.data)
            add_input_gradient(p, l, t, first, d_sums, dx);
        arena_rewind(&p->scratch, mark);
    }
}
