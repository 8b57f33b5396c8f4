#include "nn/toom_cook.h"

#include <math.h>

#include "base/numbers.h"
#include "nn/multiply.h"

/* Going backward, so many windows are worked on at a time, which keeps them in the cache. */
enum { CHUNK_WINDOWS = 240 };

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

bool toom_cook_init(toom_cook *l, const linear *taps, size_t count, const kernel_set *kernels,
                    arena *memory, error *err)
{
    if (count != 3 && count != 7)
        return FAIL(err, ERROR_UNSUPPORTED, "a convolution has %zu taps, expected 3 or 7", count);
    const double *at = count == 3 ? points_for_three : points_for_seven;
    const gemm_kernel *kernel = kernels->gemm[PRECISION_FP32];
    const size_t *shape = taps->weight->shape;
    *l = (toom_cook){taps, count + TRIPLE - 1, shape[1] / count, .outputs = shape[0]};

    const size_t finite = l->points - 1;
    for (size_t p = 0; p < l->points; p++) {
        for (size_t i = 0; i < count; i++) {
            l->g[p][i] = p < finite ? (float)pow(at[p], (double)i) : i == count - 1;
            l->a[p][i] = p < finite ? l->g[p][i] : i == TRIPLE - 1;
        }
        interpolate(at, finite, p, l->b[p]);
        if (!gemm_allocate(&l->forward[p], kernel, l->outputs, l->inputs, memory, err) ||
            (taps->weight_gradient &&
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
static void evaluate(const pass *p, const toom_cook *l, const point_matrix m,
                     const float *const *rows, size_t count, planes out, size_t r)
{
    for (size_t point = 0; point < l->points; point++)
        p->kernels->mix(rows, m[point], count, out.columns, plane(out, point, r, 1).data);
}

static void evaluate_adjacent(const pass *p, const toom_cook *l, const point_matrix m,
                              const float *first, size_t count, planes out, size_t r)
{
    const float *rows[MOST_POINTS];
    for (size_t i = 0; i < count; i++)
        rows[i] = first + i * out.columns;
    evaluate(p, l, m, rows, count, out, r);
}

static void evaluate_window(const pass *p, const toom_cook *l, const triples *t, size_t window,
                            planes out, size_t r)
{
    const float *rows[MOST_POINTS];
    for (size_t i = 0; i < l->points; i++)
        rows[i] = tensor_row(t->x.rows, triple_reads(t, TRIPLE * window)[i]);
    evaluate(p, l, l->b, rows, l->points, out, r);
}

/* The transpose of evaluating: y = kept y + Σ m[point][i] (row r of that point's plane). */
static void collect(const pass *p, const toom_cook *l, const point_matrix m, size_t i, planes from,
                    size_t r, bool kept, float *y)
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

static size_t tap_count(const toom_cook *l)
{
    return l->points - (TRIPLE - 1);
}

void toom_cook_refresh(pass *p, toom_cook *l, tensor weights)
{
    const arena_mark mark = arena_here(&p->scratch);
    const planes u = planes_new(p, l->points, l->outputs, l->inputs);
    if (p->failed)
        return;
#pragma omp parallel for schedule(static) num_threads(p->threads)
    for (size_t i = 0; i < l->outputs; i++)
        evaluate_adjacent(p, l, l->g, tensor_row(weights, i), tap_count(l), u, i);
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

static void forward_block(pass *p, const toom_cook *l, const triples *t, window_list list)
{
    const size_t count = list.count;
    const planes v = planes_new(p, l->points, count, l->inputs);
    const planes m = planes_new(p, l->points, count, l->outputs);
    const tensor sums = tensor_new(p, TRIPLE, l->outputs);
    if (p->failed)
        return;
    for (size_t r = 0; r < count; r++)
        evaluate_window(p, l, t, list.items[r], v, r);
    for (size_t point = 0; point < l->points; point++)
        multiply_plane(p, v, l->forward, point, count, m);
    for (size_t r = 0; r < count; r++) {
        for (size_t i = 0; i < TRIPLE; i++)
            collect(p, l, l->a, i, m, r, false, tensor_row(sums, i));
        triple_finish(t, list.items[r], sums.data, l->taps->bias);
    }
}

void toom_cook_forward(pass *p, const toom_cook *l, const triples *t, window_list list)
{
    const size_t total = list.count;
    if (p->failed || total == 0)
        return;
    const size_t blocks =
        round_up(divide_up(total, l->forward->kernel->block_rows), (size_t)p->threads);
    const size_t size = round_up(divide_up(total, blocks), l->forward->kernel->tile_rows);
#pragma omp parallel num_threads(p->threads)
    {
        pass own = pass_fork(p);
#pragma omp for schedule(dynamic) nowait
        for (size_t first = 0; first < total; first += size) {
            forward_block(&own, l, t, windows_part(list, first, size));
            arena_reset(&own.scratch);
        }
        pass_join(p, &own);
    }
}

/* What a chunk of windows adds to the gradients of the sums, of B x and of G w. */
typedef struct {
    window_list list;
    tensor d_sums;
    planes d_v, d_u;
} chunk;

static chunk backward_chunk(pass *p, const toom_cook *l, const triples *t, window_list list,
                            tensor dy)
{
    const size_t count = list.count;
    const chunk c = {list, tensor_new(p, count * TRIPLE, l->outputs),
                     planes_new(p, l->points, count, l->inputs),
                     planes_new(p, l->points, p->learning ? l->outputs : 0, l->inputs)};
    const planes d_m = planes_new(p, l->points, count, l->outputs);
    const planes v = c.d_v; /* each plane is used up before its gradient replaces it */
    for (size_t r = 0; !p->failed && r < count; r++) {
        float *d_sums = tensor_row(c.d_sums, r * TRIPLE);
        triple_backward(t, list.items[r], dy, d_sums);
        evaluate_adjacent(p, l, l->a, d_sums, TRIPLE, d_m, r);
        if (p->learning)
            evaluate_window(p, l, t, list.items[r], v, r);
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

static void add_chunk(pass *p, const toom_cook *l, const triples *t, const chunk *c, tensor dx)
{
    for (size_t r = 0; r < c->list.count; r++) {
        const size_t *members = triple_reads(t, TRIPLE * c->list.items[r]);
        for (size_t i = 0; i < l->points; i++)
            collect(p, l, l->b, i, c->d_v, r, true, tensor_row(dx, members[i]));
    }
    if (!p->learning)
        return;
    float *d_weight = l->taps->weight_gradient;
    for (size_t i = 0; i < l->outputs; i++)
        for (size_t tap = 0; tap < tap_count(l); tap++, d_weight += l->inputs)
            collect(p, l, l->g, tap, c->d_u, i, true, d_weight);
    add_rows(p, c->d_sums, l->taps->bias_gradient);
}

/* A chunk stays in one thread's cache. Chunks are cut and added alike at any thread count. */
void toom_cook_backward(pass *p, const toom_cook *l, const triples *t, window_list list, tensor dy,
                        tensor dx)
{
    const size_t total = list.count;
    if (p->failed || total == 0)
        return;
    const size_t size = divide_up(total, round_up(divide_up(total, CHUNK_WINDOWS), 2));
#pragma omp parallel num_threads(p->threads)
    {
        pass own = pass_fork(p);
#pragma omp for schedule(static, 1) ordered nowait
        for (size_t first = 0; first < total; first += size) {
            const chunk c = backward_chunk(&own, l, t, windows_part(list, first, size), dy);
#pragma omp ordered
            if (!own.failed)
                add_chunk(&own, l, t, &c, dx);
            arena_reset(&own.scratch);
        }
        pass_join(p, &own);
    }
}
