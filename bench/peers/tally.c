#include "bench/peers/tally.h"

#include "kernels/gemm.h"

/* OpenMP keeps its threads, so each can count for itself. */
static thread_local uint64_t counted[PRECISION_COUNT];
static kernel_set plain;

/* The linker sends the library's calls of gemm here: see bench.mk. */
typedef bool product(const kernel_set *kernels, int threads, const float *x, size_t rows,
                     const packed_matrix *w, const epilogue *out, arena *scratch, error *err);
product real_gemm __asm__("__real_gemm"), counting_gemm __asm__("__wrap_gemm");

bool counting_gemm(const kernel_set *kernels, int threads, const float *x, size_t rows,
                   const packed_matrix *w, const epilogue *out, arena *scratch, error *err)
{
    for (size_t p = 0; p < PRECISION_COUNT; p++)
        counted[p] += w->kernel == kernels->gemm[p] ? 2 * rows * w->outputs * w->depth : 0;
    return real_gemm(kernels, threads, x, rows, w, out, scratch, err);
}

static void counting_add_terms(const term_run *runs, size_t count, term_table table, size_t size,
                               float *y)
{
    size_t terms = 0;
    for (size_t i = 0; i < count; i++)
        terms += runs[i].count;
    counted[PRECISION_FP32] += 2 * terms * size;
    plain.add_terms(runs, count, table, size, y);
}

static void counting_lstm(const lstm_layer *l, const lstm_step *steps, size_t count)
{
    counted[PRECISION_FP32] += 2 * count * LSTM_GATES * l->units * l->units;
    plain.lstm(l, steps, count);
}

static void counting_lstm_backward(const lstm_layer *l, const lstm_step *steps,
                                   const lstm_gradients *d, size_t count)
{
    counted[PRECISION_FP32] += 2 * count * LSTM_GATES * l->units * l->units;
    plain.lstm_backward(l, steps, d, count);
}

static void counting_attention(const attention_head *h, float *scratch)
{
    counted[PRECISION_FP32] += 4 * h->queries * h->keys * h->size;
    plain.attention(h, scratch);
}

void tally_begin(void)
{
    kernel_set *best = (kernel_set *)kernels_at(0);
    plain = *best;
    best->add_terms = counting_add_terms;
    best->lstm = counting_lstm;
    best->lstm_backward = counting_lstm_backward;
    best->attention = counting_attention;
}

void tally_take(double operations[PRECISION_COUNT])
{
    memset(operations, 0, PRECISION_COUNT * sizeof *operations);
#pragma omp parallel reduction(+ : operations[ : PRECISION_COUNT])
    for (size_t p = 0; p < PRECISION_COUNT; p++) {
        operations[p] += (double)counted[p];
        counted[p] = 0;
    }
}
