/* Our GEMM beside OpenBLAS's own threaded sgemm, on the shapes of a base-size encoder. */
#include <cblas.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "bench/race.h"
#include "bench/random_model.h"
#include "bench/sections.h"
#include "kernels/gemm.h"

enum {
    ROUNDS = 5,
    OPENBLAS = PRECISION_COUNT, /* the contestant after our precisions */
    CONTESTANTS,
    MOST_ROWS = 1600,
    /* An encoder's weights do not fit in a cache, so each call takes the next of many matrices. */
    ALL_WEIGHTS = 12 * WIDTH * INNER_WIDTH,
    MOST_MATRICES = ALL_WEIGHTS / (WIDTH * WIDTH),
};

static constexpr double LAP_OPERATIONS = 1e10;

typedef struct {
    const settings *settings;
    size_t rows, depth, outputs, matrices;
    const float *x, *weights; /* [rows, depth] and [matrices, outputs, depth] */
    float *y;
    packed_matrix packed[PRECISION_COUNT][MOST_MATRICES];
    size_t calls[CONTESTANTS];
    arena scratch;
} product;

static const float *matrix_at(const product *p, size_t index)
{
    return p->weights + index * p->outputs * p->depth;
}

static bool pack_all(product *p, arena *memory, error *err)
{
    for (size_t i = 0; i < PRECISION_COUNT; i++) {
        for (size_t m = 0; p->settings->kernels->gemm[i] && m < p->matrices; m++) {
            packed_matrix *w = &p->packed[i][m];
            if (!gemm_allocate(w, p->settings->kernels->gemm[i], p->outputs, p->depth, memory, err))
                return false;
            gemm_equalize(w, matrix_at(p, m), p->outputs);
            for (size_t panel = 0; panel < w->panel_count; panel++)
                gemm_pack(w, panel, matrix_at(p, m) + panel * w->kernel->panel_width * p->depth);
        }
    }
    return true;
}

static bool multiply(product *p, size_t contestant, error *err)
{
    const size_t m = p->calls[contestant]++ % p->matrices;
    if (contestant != OPENBLAS) {
        const epilogue out = {.y = p->y, .stride = p->outputs};
        return gemm(p->settings->kernels, p->settings->threads, p->x, p->rows,
                    &p->packed[contestant][m], &out, &p->scratch, err);
    }
    const int outputs = (int)p->outputs, depth = (int)p->depth;
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)p->rows, outputs, depth, 1, p->x,
                depth, matrix_at(p, m), depth, 0, p->y, outputs);
    return true;
}

static bool time_products(void *context, size_t contestant, double *gops, error *err)
{
    product *p = context;
    double operations = *gops = 0;
    if (contestant != OPENBLAS && !p->settings->kernels->gemm[contestant])
        return true;
    const double start = clock_seconds();
    while (operations < LAP_OPERATIONS) {
        if (!multiply(p, contestant, err))
            return false;
        operations += 2 * (double)(p->rows * p->depth * p->outputs);
    }
    *gops = 1e-9 * operations / (clock_seconds() - start);
    return true;
}

static bool report_row(product *p, const double ceilings[PRECISION_COUNT], error *err)
{
    figure figures[CONTESTANTS];
    if (!race(time_products, p, CONTESTANTS, ROUNDS, figures, err))
        return false;
    printf("| %zu x %zu | %zu |", p->depth, p->outputs, p->rows);
    for (size_t i = 0; i < CONTESTANTS; i++) {
        const double most = ceilings[i == OPENBLAS ? PRECISION_FP32 : i];
        print_figure(figures[i], 0);
        if (most > 0)
            printf(" %.0f%%", 100 * figures[i].median / most);
        printf(" |");
    }
    printf("\n");
    return true;
}

bool report_gemm(const settings *s, const double ceilings[PRECISION_COUNT], error *err)
{
    static const size_t shapes[][2] = {{WIDTH, WIDTH}, {WIDTH, INNER_WIDTH}, {INNER_WIDTH, WIDTH}};
    static const size_t row_counts[] = {25, 200, MOST_ROWS};

    openblas_set_num_threads(s->threads);
    printf("\n## GEMM\n\nGop/s, and the share of that precision's highest ceiling; %d rounds. "
           "Weights come from memory.\nOurs are packed beforehand; packing and quantizing the "
           "input is timed.\nOpenBLAS chose its %s kernels (OPENBLAS_CORETYPE overrides that): %s."
           "\n\n| Weights | Rows | fp32 | Share | int8 | Share | bf16 | Share | OpenBLAS sgemm | "
           "Share |\n"
           "| --- | --- | --- | --- | --- | --- | --- | --- | --- | --- |\n",
           ROUNDS, openblas_get_corename(), openblas_get_config());

    arena memory = {};
    rng r = {};
    float *x = arena_alloc(&memory, MOST_ROWS * INNER_WIDTH, sizeof *x, err);
    float *y = arena_alloc(&memory, MOST_ROWS * INNER_WIDTH, sizeof *y, err);
    float *weights = arena_alloc(&memory, ALL_WEIGHTS, sizeof *weights, err);
    bool ok = x && y && weights;
    if (ok) {
        random_values(&r, 0, x, MOST_ROWS * INNER_WIDTH);
        random_values(&r, 0, weights, ALL_WEIGHTS);
    }

    product p = {s, .x = x, .weights = weights, .y = y};
    const arena_mark mark = arena_here(&memory);
    for (size_t i = 0; ok && i < COUNT_OF(shapes); i++) {
        p.depth = shapes[i][0];
        p.outputs = shapes[i][1];
        p.matrices = ALL_WEIGHTS / (p.depth * p.outputs);
        ok = pack_all(&p, &memory, err);
        for (size_t j = 0; ok && j < COUNT_OF(row_counts); j++) {
            p.rows = row_counts[j];
            ok = report_row(&p, ceilings, err);
        }
        arena_rewind(&memory, mark);
    }
    arena_free(&p.scratch);
    arena_free(&memory);
    return ok;
}
