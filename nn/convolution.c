#include "nn/convolution.h"

#include <math.h>

#include "base/numbers.h"
#include "nn/multiply.h"

/* Of those tried, these round least. The last point is infinity, which picks the last term. */
static const double points_for_three[] = {0, 0.5, -1, 2};
static const double points_for_seven[] = {0.25, -0.25, 0.625, -0.625, 1.125, -1.125, 2.25, -2.25};

/* The polynomial that is zero at every finite point but p, where it is one. For the point at
 * infinity, it is its leading coefficient that is one. */
static void interpolate(const double *at, size_t finite, size_t p, float *coefficients)
{
    double c[MOST_POINTS] = {1};
    for (size_t q = 0; q < finite; q++)
        for (size_t i = finite + 1; q != p && i-- > 0;)
            c[i] = ((i > 0 ? c[i - 1] : 0) - at[q] * c[i]) / (p < finite ? at[p] - at[q] : 1);
    for (size_t i = 0; i <= finite; i++)
        coefficients[i] = (float)c[i];
}

bool convolution_init(convolution *l, size_t taps, bool pooled, const kernel_set *kernels,
                      arena *memory, error *err)
{
    if (taps != 3 && taps != 7)
        return FAIL(err, ERROR_UNSUPPORTED, "a convolution has %zu taps, expected 3 or 7", taps);
    const double *at = taps == 3 ? points_for_three : points_for_seven;
    const gemm_kernel *kernel = kernels->gemm[PRECISION_FP32];
    l->points = taps + TRIPLE - 1;
    l->outputs = l->taps.weight->shape[0];
    l->inputs = l->taps.weight->shape[1] / taps;
    l->pooled = pooled;

    const size_t finite = l->points - 1;
    for (size_t p = 0; p < l->points; p++) {
        for (size_t i = 0; i < taps; i++) {
            l->g[p][i] = p < finite ? (float)pow(at[p], (double)i) : i == taps - 1;
            l->a[p][i] = p < finite ? l->g[p][i] : i == TRIPLE - 1;
        }
        interpolate(at, finite, p, l->b[p]);
        if (!gemm_allocate(&l->forward[p], kernel, l->outputs, l->inputs, memory, err) ||
            (l->taps.weight_gradient &&
             !gemm_allocate(&l->backward[p], kernel, l->inputs, l->outputs, memory, err)))
            return false;
    }
    return true;
}

/* Row r of plane i is planes[i * step + r * columns], as each point's product wants it. */
typedef struct {
    float *data;
    size_t step, columns;
} planes;

static planes planes_new(pass *p, size_t count, size_t rows, size_t columns)
{
    const size_t step = rows * columns + CACHE_LINE; /* not a power of two, for the cache's sake */
    return (planes){tensor_new(p, count, step).data, step, columns};
}

static tensor plane(planes v, size_t point, size_t first, size_t rows)
{
    return (tensor){v.data + point * v.step + first * v.columns, rows, v.columns};
}

/* Row r of each point's plane is that point's mixture of `rows`. */
static void evaluate(const pass *p, const convolution *l, const point_matrix m,
                     const float *const *rows, size_t count, planes out, size_t r)
{
    for (size_t point = 0; point < l->points; point++)
        p->kernels->mix(rows, m[point], count, out.columns, plane(out, point, r, 1).data);
}

static void evaluate_adjacent(const pass *p, const convolution *l, const point_matrix m,
                              const float *first, size_t count, planes out, size_t r)
{
    const float *rows[MOST_POINTS];
    for (size_t i = 0; i < count; i++)
        rows[i] = first + i * out.columns;
    evaluate(p, l, m, rows, count, out, r);
}

static void evaluate_window(const pass *p, const convolution *l, const triples *t, size_t window,
                            planes out, size_t r)
{
    const float *rows[MOST_POINTS];
    for (size_t i = 0; i < l->points; i++)
        rows[i] = tensor_row(t->x.rows, t->windows.members[window * l->points + i]);
    evaluate(p, l, l->b, rows, l->points, out, r);
}

/* The transpose of evaluating: y = kept y + Σ m[point][i] (row r of that point's plane). */
static void collect(const pass *p, const convolution *l, const point_matrix m, size_t i,
                    planes from, size_t r, bool kept, float *y)
{
    const float *rows[MOST_POINTS + 1];
    float factors[MOST_POINTS + 1];
    for (size_t point = 0; point < l->points; point++) {
        rows[point] = plane(from, point, r, 1).data;
        factors[point] = m[point][i];
    }
    rows[l->points] = y;
    factors[l->points] = 1;
    p->kernels->mix(rows, factors, l->points + kept, from.columns, y);
}

static size_t tap_count(const convolution *l)
{
    return l->points - (TRIPLE - 1);
}

void convolution_refresh(pass *p, convolution *l)
{
    const arena_mark mark = arena_here(&p->scratch);
    const planes u = planes_new(p, l->points, l->outputs, l->inputs);
    const tensor room = tensor_new(p, l->outputs, tap_count(l) * l->inputs);
    if (p->failed)
        return;
    const float *w = stored_rows(l->taps.weight, 0, l->outputs, room.data);
#pragma omp parallel for schedule(static) num_threads(p->threads)
    for (size_t i = 0; i < l->outputs; i++)
        evaluate_adjacent(p, l, l->g, w + i * room.columns, tap_count(l), u, i);
    for (size_t point = 0; point < l->points; point++) {
        const float *rows = plane(u, point, 0, l->outputs).data;
        gemm_pack_all(&l->forward[point], rows, l->inputs, false, p->threads);
        if (l->backward[point].kernel)
            gemm_pack_all(&l->backward[point], rows, l->inputs, true, p->threads);
    }
    arena_rewind(&p->scratch, mark);
}

static void multiply_plane(pass *p, planes x, const packed_matrix *w, size_t point, size_t rows,
                           planes y)
{
    multiply_packed(p, plane(x, point, 0, rows), &w[point],
                    &(epilogue){.y = plane(y, point, 0, rows).data, .stride = y.columns});
}

static void forward_block(pass *p, const convolution *l, const triples *t, size_t first,
                          size_t count)
{
    const planes v = planes_new(p, l->points, count, l->inputs);
    const planes m = planes_new(p, l->points, count, l->outputs);
    const tensor sums = tensor_new(p, TRIPLE, l->outputs);
    if (p->failed)
        return;
    for (size_t r = 0; r < count; r++)
        evaluate_window(p, l, t, first + r, v, r);
    for (size_t point = 0; point < l->points; point++)
        multiply_plane(p, v, l->forward, point, count, m);
    for (size_t r = 0; r < count; r++) {
        for (size_t i = 0; i < TRIPLE; i++)
            collect(p, l, l->a, i, m, r, false, tensor_row(sums, i));
        triple_finish(t, first + r, sums.data, l->taps.bias);
    }
}

triples convolution_forward(pass *p, const convolution *l, feature_map x)
{
    const triples t = triples_plan(p, x, tap_count(l), l->pooled, l->outputs);
    if (p->failed)
        return t;
    const size_t total = t.windows.distinct;
    if (total == 0)
        return t;
    const size_t blocks =
        round_up(divide_up(total, l->forward->kernel->block_rows), (size_t)p->threads);
    const size_t size = round_up(divide_up(total, blocks), l->forward->kernel->tile_rows);
#pragma omp parallel num_threads(p->threads)
    {
        pass own = pass_fork(p);
#pragma omp for schedule(dynamic) nowait
        for (size_t first = 0; first < total; first += size) {
            forward_block(&own, l, &t, first, min_size(size, total - first));
            arena_reset(&own.scratch);
        }
        pass_join(p, &own);
    }
    return t;
}

/* What a chunk of windows adds to the gradients of the sums, of B x and of G w. */
typedef struct {
    size_t first, count;
    tensor d_sums;
    planes d_v, d_u;
} chunk;

static chunk backward_chunk(pass *p, const convolution *l, const triples *t, size_t first,
                            size_t count, tensor dy)
{
    const chunk c = {first, count, tensor_new(p, count * TRIPLE, l->outputs),
                     planes_new(p, l->points, count, l->inputs),
                     planes_new(p, l->points, p->learning ? l->outputs : 0, l->inputs)};
    const planes d_m = planes_new(p, l->points, count, l->outputs);
    const planes v = c.d_v; /* each plane is used up before its gradient replaces it */
    for (size_t r = 0; !p->failed && r < count; r++) {
        float *d_sums = tensor_row(c.d_sums, r * TRIPLE);
        triple_backward(t, first + r, dy, d_sums);
        evaluate_adjacent(p, l, l->a, d_sums, TRIPLE, d_m, r);
        if (p->learning)
            evaluate_window(p, l, t, first + r, v, r);
    }
    for (size_t point = 0; !p->failed && point < l->points; point++) {
        const arena_mark mark = arena_here(&p->scratch);
        if (p->learning)
            multiply(
                p, tensor_transpose(p, plane(d_m, point, 0, count)), plane(v, point, 0, count),
                &(epilogue){.y = plane(c.d_u, point, 0, l->outputs).data, .stride = l->inputs});
        multiply_plane(p, d_m, l->backward, point, count, c.d_v);
        arena_rewind(&p->scratch, mark);
    }
    return c;
}

static void add_chunk(pass *p, const convolution *l, const triples *t, const chunk *c, tensor dx)
{
    const size_t *members = t->windows.members + c->first * l->points;
    for (size_t r = 0; r < c->count; r++)
        for (size_t i = 0; i < l->points; i++)
            collect(p, l, l->b, i, c->d_v, r, true, tensor_row(dx, *members++));
    if (!p->learning)
        return;
    float *d_weight = l->taps.weight_gradient;
    for (size_t i = 0; i < l->outputs; i++)
        for (size_t tap = 0; tap < tap_count(l); tap++, d_weight += l->inputs)
            collect(p, l, l->g, tap, c->d_u, i, true, d_weight);
    add_rows(p, c->d_sums, l->taps.bias_gradient);
}

/* A chunk stays in one thread's cache. Chunks are cut and added alike at any thread count. */
void convolution_backward(pass *p, const convolution *l, const triples *t, tensor dy, tensor dx)
{
    if (p->failed)
        return;
    const size_t total = t->windows.distinct;
    const size_t size = divide_up(total, round_up(divide_up(total, TRIPLES_CHUNK), 2));
#pragma omp parallel num_threads(p->threads)
    {
        pass own = pass_fork(p);
#pragma omp for schedule(static, 1) ordered nowait
        for (size_t first = 0; first < total; first += size) {
            const chunk c = backward_chunk(&own, l, t, first, min_size(size, total - first), dy);
#pragma omp ordered
            if (!own.failed)
                add_chunk(&own, l, t, &c, dx);
            arena_reset(&own.scratch);
        }
        pass_join(p, &own);
    }
}
