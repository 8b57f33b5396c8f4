/* Classifying with a base-size encoder, from token ids to logits. */
#include <stdio.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "bench/race.h"
#include "bench/random_model.h"
#include "bench/sections.h"
#include "bench/subjects.h"

enum {
    ROUNDS = 3,
    ON_BLAS = PRECISION_COUNT, /* the contestant after our precisions */
    CONTESTANTS,
    LAP_TOKENS = 200, /* a smaller batch is repeated */
    MOST_TEXTS = 60,
    MOST_TOKENS = 280,
};

typedef struct {
    size_t texts, tokens;
} shape;

typedef struct {
    const kernel_set *kernels;
    classifier own, on_blas;
    shape shape;
    rng r;
} contest;

/* Every id is drawn afresh, the first and last too, as the encoder would compute equal tokens at
 * equal positions only once in its first layer. */
static bool time_batches(void *context, size_t contestant, double *rate, error *err)
{
    contest *c = context;
    const classifier *model = contestant == ON_BLAS ? &c->on_blas : &c->own;
    const precision p = contestant == ON_BLAS ? PRECISION_FP32 : (precision)contestant;
    int32_t ids[MOST_TEXTS][MOST_TOKENS];
    str inputs[MOST_TEXTS];
    float logits[MOST_TEXTS][2];

    *rate = 0;
    if (!c->kernels->gemm[p])
        return true;
    size_t tokens = 0;
    double seconds = 0;
    for (; tokens < LAP_TOKENS; tokens += c->shape.texts * c->shape.tokens) {
        for (size_t i = 0; i < c->shape.texts; i++) {
            for (size_t j = 0; j < c->shape.tokens; j++)
                ids[i][j] = (int32_t)rng_below(&c->r, VOCABULARY);
            inputs[i] = (str){(const char *)ids[i], c->shape.tokens * sizeof **ids};
        }
        const double start = clock_seconds();
        if (!model->classify(model->model, p, inputs, c->shape.texts, *logits, err))
            return false;
        seconds += clock_seconds() - start;
    }
    *rate = (double)tokens / seconds;
    return true;
}

static bool report_shapes(contest *c, error *err)
{
    static const shape shapes[] = {{1, 25}, {MOST_TEXTS, 25}, {43, 55}, {8, MOST_TOKENS}};
    printf("\n## Encoder\n\nTokens/s of a classifier of BERT-base's shape, on fresh random tokens; "
           "%d rounds.\n\n| Texts x tokens | fp32 | int8 | bf16 | fp32 with --isa blas |\n"
           "| --- | --- | --- | --- | --- |\n",
           ROUNDS);
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        c->shape = shapes[i];
        figure figures[CONTESTANTS];
        if (!race(time_batches, c, CONTESTANTS, ROUNDS, figures, err))
            return false;
        printf("| %zu x %zu |", c->shape.texts, c->shape.tokens);
        for (size_t j = 0; j < CONTESTANTS; j++)
            print_figure(figures[j], 0);
        printf("\n");
    }
    return true;
}

bool report_encoder(const settings *s, error *err)
{
    const buckler_options own = {.threads = s->threads, .isa = s->kernels->name};
    const buckler_options on_blas = {.threads = s->threads, .isa = "blas"};
    contest c = {.kernels = s->kernels};
    if (!classifier_open(s->victim, &own, &c.own, err))
        return false;
    bool ok = classifier_open(s->victim, &on_blas, &c.on_blas, err);
    if (ok) {
        ok = report_shapes(&c, err);
        c.on_blas.close(c.on_blas.model);
    }
    c.own.close(c.own.model);
    return ok;
}
