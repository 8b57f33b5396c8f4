/* The kernels of one instruction set. They do not allocate, start threads or keep state, and each
 * row's result depends on that row alone. Matrices are row-major fp32; strides count elements. */
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "kernels/sequence.h"
#include "kernels/terms.h"

typedef enum { PRECISION_FP32, PRECISION_INT8, PRECISION_BF16, PRECISION_COUNT } precision;

typedef enum {
    ACTIVATION_NONE,
    ACTIVATION_RELU,
    ACTIVATION_TANH,
    ACTIVATION_GELU,      /* x Φ(x) */
    ACTIVATION_GELU_TANH, /* its tanh approximation, Hugging Face's gelu_new */
} activation;

/* What turns a product's sums into its output: y = act(sums + bias) + residual. */
typedef struct {
    const float *bias; /* [columns], or nullptr */
    activation act;
    const float *residual; /* laid out like y, or nullptr; it may be y itself */
    float *y;
    size_t stride;
    float *before; /* laid out like y, for sums + bias; or nullptr */
} epilogue;

/* Rows of x or of w, to be packed. */
typedef struct {
    const float *data;
    size_t rows, depth, stride;
    const float *gain; /* [depth], multiplied in; only for kernels that ask to be equalized */
    bool transposed;   /* the data is [depth, rows]; only for panels, and not in int8 */
} row_block;

/* One step of x wᵀ: a tile of x's rows by a panel of w's, over a slice of their depth. */
typedef struct {
    const void *tile, *panel;
    size_t rows;
    size_t from, to, depth; /* multiples of depth_unit */
    float *sums;            /* [rows, panel_width]; started at from == 0, whole at to == depth */
    const char *ahead;      /* weights that are needed soon, to prefetch meanwhile */
    size_t ahead_step;      /* the bytes of them to cover in every 256 steps along the depth */
} tile_product;

/* Packed tiles and panels start on a cache line. Rows and depth that they lack are zero. */
typedef struct {
    size_t tile_rows, panel_width, depth_unit;
    size_t slice_depth; /* so much of a panel stays in L1 while the tiles go by */
    size_t block_rows;  /* so many rows are packed at once */
    bool equalized;     /* see gemm_equalize */
    size_t (*tile_bytes)(size_t padded_depth);
    size_t (*panel_bytes)(size_t padded_depth);
    void (*pack_tile)(const row_block *x, void *tile);
    void (*pack_panel)(const row_block *w, void *panel);
    void (*multiply)(const tile_product *product);
} gemm_kernel;

/* One head of one sequence: y = (softmax(q kᵀ / √size) ∘ keep) v. */
typedef struct {
    const float *q;     /* [queries, size] */
    const float *k, *v; /* [keys, size] */
    float *y;           /* [queries, size]; going backward, its gradient, which is only read */
    size_t queries, keys, size, stride;
    const float *keep; /* dropout's factors, [queries, keys] without gaps; or nullptr */
} attention_head;

/* Laid out like the head's own. */
typedef struct {
    float *q, *k, *v;
} attention_gradients;

/* The floats of scratch that attention needs on any CPU. Going backward, there are no more
 * queries than keys. */
static inline size_t attention_scratch_floats(size_t keys, size_t size, bool backward)
{
    return (keys + 64) * (2 * (size + 64) + (backward ? 2 * keys : 8));
}

/* A run of one parameter. Without a second moment, the optimizer is SGD. */
typedef struct {
    float *values, *gradient, *first_moment, *second_moment;
    size_t size;
} descent_state;

/* One step's constants. The gradient is g scale + w pull. */
typedef struct {
    float scale, pull, rate;
    float momentum;                  /* SGD's; the rest is Adam's */
    float keep;                      /* what the weight is first multiplied by */
    float first_share, second_share; /* of this gradient in the moments */
    float second_correction, epsilon;
} descent;

typedef struct {
    const char *name;
    const gemm_kernel *gemm[PRECISION_COUNT]; /* nullptr for bf16 where the CPU has none */
    /* For a detector's probes, unless told: int8 where it is this set's strength. */
    precision probing;
    void (*finish)(const float *sums, size_t sums_stride, size_t rows, size_t columns,
                   const epilogue *out);
    /* dx = dy act'(before); dx may be dy. */
    void (*activation_backward)(activation act, const float *before, const float *dy, size_t size,
                                float *dx);

    void (*attention)(const attention_head *head, float *scratch);
    void (*attention_backward)(const attention_head *head, const attention_gradients *d,
                               float *scratch);

    /* y may be x. */
    void (*layer_norm)(const float *x, size_t size, const float *gain, const float *bias,
                       float epsilon, float *y);
    /* `d_gain` is this row's part of the gain's gradient. */
    void (*layer_norm_backward)(const float *x, const float *dy, size_t size, const float *gain,
                                float epsilon, float *dx, float *d_gain);

    void (*softmax)(float *x, size_t size);

    /* y = Σ factors[i] rows[i], added in that order. y may be one of the rows. */
    void (*mix)(const float *const *rows, const float *factors, size_t count, size_t size,
                float *y);

    /* Counts the columns where `pattern` is not zero. Unless `terms` is nullptr, it lists them
     * there, with `values` as their factors. */
    uint32_t (*list_terms)(const float *pattern, const float *values, size_t size, term *terms);
    /* Adds to y, in order, the first `size` columns of every term of the runs. */
    void (*add_terms)(const term_run *runs, size_t count, term_table table, size_t size, float *y);

    /* Raises each of `peaks`, [band], to the highest window's sum. `places` may be nullptr; for a
     * peak that rose it gets the first such window. */
    void (*window_peaks)(const window_run *run, float *peaks, int32_t *places);
    /* No step's `after` is another's `before`. */
    void (*lstm)(const lstm_layer *l, const lstm_step *steps, size_t count);
    void (*lstm_backward)(const lstm_layer *l, const lstm_step *steps, const lstm_gradients *d,
                          size_t count);

    double (*sum_squares)(const float *x, size_t size);
    /* It also zeroes the gradient. */
    void (*descend)(const descent_state *state, const descent *step);
} kernel_set;

/* The sets that this CPU can run, fastest first; nullptr past the last. */
const kernel_set *kernels_at(size_t index);

/* The set of that name, if this CPU can run it; the fastest for nullptr. */
const kernel_set *kernels_find(const char *name, error *err);

/* Fails for a precision that the set lacks. */
bool kernels_require(const kernel_set *kernels, precision p, error *err);

const char *precision_name(precision p);
