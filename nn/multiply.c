#include "nn/multiply.h"

void multiply_packed(pass *p, tensor x, const packed_matrix *w, const epilogue *out)
{
    if (!p->failed)
        p->failed = !gemm(p->kernels, p->threads, x.data, x.rows, w, out, &p->scratch, &p->cause);
}

static void multiply_block(pass *p, tensor x, const row_block *w, const epilogue *out)
{
    if (x.rows == 0)
        return;
    const arena_mark mark = arena_here(&p->scratch);
    packed_matrix packed;
    const precision own = p->precision == PRECISION_INT8 ? PRECISION_FP32 : p->precision;
    p->failed = p->failed || !gemm_allocate(&packed, p->kernels->gemm[own], w->rows, w->depth,
                                            &p->scratch, &p->cause);
    if (p->failed)
        return;
    gemm_pack_all(&packed, w->data, w->stride, w->transposed, p->threads);
    multiply_packed(p, x, &packed, out);
    arena_rewind(&p->scratch, mark);
}

void multiply_by_transpose(pass *p, tensor x, tensor w, const epilogue *out)
{
    multiply_block(p, x, &(row_block){w.data, w.rows, w.columns, .stride = w.columns}, out);
}

void multiply(pass *p, tensor x, tensor w, const epilogue *out)
{
    multiply_block(p, x, &(row_block){w.data, w.columns, w.rows, w.columns, .transposed = true},
                   out);
}

void add_outer_products(pass *p, tensor d, tensor x, float *sums, size_t stride)
{
    const arena_mark mark = arena_here(&p->scratch);
    multiply(p, tensor_transpose(p, d), x,
             &(epilogue){.residual = sums, .y = sums, .stride = stride});
    arena_rewind(&p->scratch, mark);
}
