/* y = act(x wᵀ + bias) + residual, with w packed once. Threaded with OpenMP. With our own kernels,
 * a row of y is the same, bit for bit, whatever the other rows and the thread count. */
#pragma once

#include "base/arena.h"
#include "kernels/kernels.h"

/* w is [outputs, depth]. */
typedef struct {
    const gemm_kernel *kernel;
    size_t outputs, depth;
    size_t panel_count, panel_bytes;
    char *panels;
    /* [depth], reciprocals; nullptr unless the kernel is equalized */
    float *weight_gain, *input_gain;
} packed_matrix;

/* Takes room from `memory`. Then comes gemm_equalize, and then gemm_pack for every panel. */
bool gemm_allocate(packed_matrix *w, const gemm_kernel *kernel, size_t outputs, size_t depth,
                   arena *memory, error *err);

/* For int8, moves each input channel's scale from the weights to the activations, so that all
 * columns of w are equally large. Encoders have a few channels with huge activations and small
 * weights; this tames the first and spares the second from rounding to nothing. `sample` is any
 * rows of w, [rows, depth]. */
void gemm_equalize(packed_matrix *w, const float *sample, size_t rows);

/* `rows` are w's, from panel * panel_width on. Threads may pack different panels at once. */
void gemm_pack(packed_matrix *w, size_t panel, const float *rows);

/* Every panel of a matrix that is not in int8, from rows that are `stride` apart: w's own, or its
 * transpose's. */
void gemm_pack_all(packed_matrix *w, const float *rows, size_t stride, bool transposed,
                   int threads);

/* x is [rows, depth] and must not overlap y. What is taken from `scratch` is given back. */
bool gemm(const kernel_set *kernels, int threads, const float *x, size_t rows,
          const packed_matrix *w, const epilogue *out, arena *scratch, error *err);
