#include "nn/linear.h"

#include "base/numbers.h"
#include "nn/activation.h"
#include "nn/multiply.h"

/* A matrix is read so many rows at a time. A multiple of every kernel's panel width. */
enum { STRETCH_ROWS = 768 };

static precision precision_of(const linear *l, precision asked)
{
    return l->always_fp32 ? PRECISION_FP32 : asked;
}

static bool pack(const linear *l, packed_matrix *w)
{
    /* Its pages are touched only if the stored values need converting. */
    float *room = reallocarray(nullptr, STRETCH_ROWS * w->depth, sizeof *room);
    if (!room)
        return false;
    const size_t width = w->kernel->panel_width;
    for (size_t first = 0; first < w->outputs; first += STRETCH_ROWS) {
        const size_t count = min_size(STRETCH_ROWS, w->outputs - first);
        const float *rows = stored_rows(l->weight, first, count, room);
        if (first == 0)
            gemm_equalize(w, rows, count);
        for (size_t row = 0; row < count; row += width)
            gemm_pack(w, (first + row) / width, rows + row * w->depth);
        if (!l->weight_gradient) /* or else they are parameters, and in no file */
            stored_release(l->weight, first, count);
    }
    free(room);
    return true;
}

bool linear_prepare(const linear_list *list, runtime *r, precision p, arena *memory, error *err)
{
    linear *const *layers = list->items;
    const size_t count = list->count;
    packed_matrix *fresh = arena_zalloc(memory, count, sizeof *fresh, err);
    if (!fresh || !kernels_require(r->kernels, p, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        const precision own = precision_of(layers[i], p);
        const size_t *shape = layers[i]->weight->shape;
        if (!layers[i]->packed[own].kernel &&
            !gemm_allocate(&fresh[i], r->kernels->gemm[own], shape[0], shape[1], memory, err))
            return false;
    }

    /* Backwards, as the last can be a whole vocabulary's decoder and should not start last. */
    bool ok = true;
#pragma omp parallel for schedule(dynamic) num_threads(r->threads) reduction(&& : ok)
    for (size_t i = count; i > 0; i--) {
        linear *l = layers[i - 1];
        if (fresh[i - 1].kernel && (ok = ok && pack(l, &fresh[i - 1])))
            l->packed[precision_of(l, p)] = fresh[i - 1];
    }
    return ok || FAIL_MEMORY(err);
}

/* Weights in training change at every step, and are packed at every use. */
static tensor apply(pass *p, const linear *l, tensor x, const float *residual, float *before)
{
    const tensor y = tensor_new(p, x.rows, l->weight->shape[0]);
    const epilogue out = {l->bias, l->act, residual, y.data, y.columns, before};
    const packed_matrix *packed = &l->packed[precision_of(l, p->precision)];
    if (packed->kernel)
        multiply_packed(p, x, packed, &out);
    else
        multiply_by_transpose(p, x, linear_weights(l), &out);
    return y;
}

tensor linear_forward(pass *p, const linear *l, tensor x, const float *residual)
{
    return apply(p, l, x, residual, nullptr);
}

tensor linear_activate(pass *p, const linear *l, tensor x, float **before)
{
    *before = p->recording ? tensor_new(p, x.rows, l->weight->shape[0]).data : nullptr;
    return apply(p, l, x, nullptr, *before);
}

/* dx = d w and dw = dᵀ x, where d is the gradient of the sums. */
tensor linear_backward(pass *p, const linear *l, tensor x, const float *before, tensor dy,
                       const float *addend)
{
    const tensor dx = tensor_new(p, x.rows, x.columns);
    const arena_mark mark = arena_here(&p->scratch);
    const tensor d = before ? activation_backward(p, l->act, before, dy) : dy;
    multiply(p, d, linear_weights(l),
             &(epilogue){.residual = addend, .y = dx.data, .stride = dx.columns});
    if (p->learning) {
        add_outer_products(p, d, x, l->weight_gradient, x.columns);
        add_rows(p, d, l->bias_gradient);
    }
    arena_rewind(&p->scratch, mark);
    return dx;
}
