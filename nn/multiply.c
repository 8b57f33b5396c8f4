#include "nn/multiply.h"

#include <omp.h>

#include "kernels/transpose.h"

void multiply_packed(pass *p, tensor x, const packed_matrix *w, const epilogue *out)
{
    if (!p->failed)
        p->failed = !gemm(p->kernels, p->threads, x.data, x.rows, w, out, &p->scratch, &p->cause);
}

/* Panels are made of w's rows, or of its columns. */
static void pack_and_multiply(pass *p, tensor x, tensor w, bool by_columns, const epilogue *out)
{
    const gemm_kernel *kernel = p->kernels->gemm[PRECISION_FP32];
    const size_t width = kernel->panel_width;
    const arena_mark mark = arena_here(&p->scratch);
    const tensor room = tensor_new(p, (size_t)p->threads, by_columns ? width * x.columns : 0);
    packed_matrix packed;
    p->failed = p->failed || !gemm_allocate(&packed, kernel, by_columns ? w.columns : w.rows,
                                            x.columns, &p->scratch, &p->cause);
    if (p->failed)
        return;

#pragma omp parallel for schedule(static) num_threads(p->threads)
    for (size_t panel = 0; panel < packed.panel_count; panel++) {
        float *rows = by_columns ? tensor_row(room, (size_t)omp_get_thread_num())
                                 : tensor_row(w, panel * width);
        if (by_columns)
            transpose(w.data + panel * width, w.rows, gemm_panel_rows(&packed, panel), w.columns,
                      rows, w.rows);
        gemm_pack(&packed, panel, rows);
    }
    multiply_packed(p, x, &packed, out);
    arena_rewind(&p->scratch, mark);
}

void multiply_by_transpose(pass *p, tensor x, tensor w, const epilogue *out)
{
    pack_and_multiply(p, x, w, false, out);
}

void multiply(pass *p, tensor x, tensor w, const epilogue *out)
{
    pack_and_multiply(p, x, w, true, out);
}
