#include "train/optimizer.h"

#include <math.h>

#include "base/numbers.h"

const char *const optimizer_names[OPTIMIZER_COUNT] = {"sgd", "adam", "adamw"};
const char *const schedule_names[SCHEDULE_COUNT] = {"constant", "linear", "cosine"};

enum { PIECE_SIZE = 1 << 15, SUM_LANES = 16 };

static const double momentum = 0.9, second_momentum = 0.999, adam_epsilon = 1e-8;

/* A run of one parameter: the unit of work for threads, and of summing. */
struct piece {
    float *values, *gradient, *moments;
    size_t size;
    bool decays;
    double squares; /* of the gradient */
};

bool optimizer_init(optimizer *o, const optimizer_settings *settings,
                    const parameter_set *parameters, size_t total_steps, arena *memory, error *err)
{
    *o = (optimizer){.settings = *settings, .total_steps = total_steps};
    o->moment_count = settings->kind == OPTIMIZER_SGD ? 1 : 2;
    for (size_t i = 0; i < parameters->all.count; i++) {
        o->size += parameters->all.items[i]->size;
        o->piece_count += divide_up(parameters->all.items[i]->size, PIECE_SIZE);
    }
    float *moments = o->moments =
        arena_zalloc(memory, o->size, o->moment_count * sizeof(float), err);
    piece *next = o->pieces = arena_alloc(memory, o->piece_count, sizeof *next, err);
    if (!moments || !next)
        return false;
    for (size_t i = 0; i < parameters->all.count; i++) {
        const parameter *q = parameters->all.items[i];
        for (size_t at = 0; at < q->size; at += PIECE_SIZE)
            *next++ = (piece){q->values + at,   q->gradient + at,
                              moments + at,     min_size(PIECE_SIZE, q->size - at),
                              q->view.rank > 1, 0};
        moments += q->size;
    }
    return true;
}

double optimizer_rate(const optimizer *o, size_t step)
{
    const optimizer_settings *s = &o->settings;
    const double rising = floor(s->warmup * (double)o->total_steps);
    if ((double)step < rising)
        return s->rate * (double)(step + 1) / rising;
    const double done = ((double)step - rising) / ((double)o->total_steps - rising);
    return s->rate * (s->schedule == SCHEDULE_LINEAR   ? 1 - done
                      : s->schedule == SCHEDULE_COSINE ? (1 + cos(M_PI * done)) / 2
                                                       : 1);
}

static double sum_squares(const float *x, size_t size)
{
    float lanes[SUM_LANES] = {0};
    size_t i = 0;
    for (; i + SUM_LANES <= size; i += SUM_LANES)
#pragma GCC unroll 16
        for (size_t j = 0; j < SUM_LANES; j++)
            lanes[j] += x[i + j] * x[i + j];
    double sum = 0;
    for (; i < size; i++)
        sum += x[i] * x[i];
    for (size_t j = 0; j < SUM_LANES; j++)
        sum += lanes[j];
    return sum;
}

/* One step's constants. The gradient is g scale + w pull, and the weight is first multiplied by
 * `keep`. */
typedef struct {
    float scale, pull, keep;
    float rate, second_correction;
} update;

/* A rare word's moments fade towards the subnormal range, where arithmetic is slow. */
static inline float flushed(float x)
{
    return fabsf(x) < 1e-30f ? 0 : x;
}

static void step_sgd(const piece *q, update u)
{
    float *w = q->values, *g = q->gradient, *m = q->moments;
#pragma omp simd
    for (size_t i = 0; i < q->size; i++) {
        m[i] = flushed((float)momentum * m[i] + (g[i] * u.scale + w[i] * u.pull));
        w[i] -= u.rate * m[i];
        g[i] = 0;
    }
}

static void step_adam(const piece *q, float *v, update u)
{
    float *w = q->values, *g = q->gradient, *m = q->moments;
#pragma omp simd
    for (size_t i = 0; i < q->size; i++) {
        const float d = g[i] * u.scale + w[i] * u.pull;
        const float first = flushed(m[i] + (float)(1 - momentum) * (d - m[i]));
        const float second = flushed(v[i] + (float)(1 - second_momentum) * (d * d - v[i]));
        w[i] = w[i] * u.keep -
               u.rate * first / (sqrtf(second) * u.second_correction + (float)adam_epsilon);
        m[i] = first;
        v[i] = second;
        g[i] = 0;
    }
}

static double gradient_norm(optimizer *o, int threads)
{
#pragma omp parallel for schedule(static) num_threads(threads)
    for (size_t i = 0; i < o->piece_count; i++)
        o->pieces[i].squares = sum_squares(o->pieces[i].gradient, o->pieces[i].size);
    double squares = 0;
    for (size_t i = 0; i < o->piece_count; i++)
        squares += o->pieces[i].squares;
    return sqrt(squares);
}

bool optimizer_step(optimizer *o, size_t step, double scale, int threads)
{
    const optimizer_settings *s = &o->settings;
    const double norm = scale * gradient_norm(o, threads), rate = optimizer_rate(o, step);
    if (!isfinite(norm))
        return false;
    const bool adam = s->kind != OPTIMIZER_SGD, decoupled = s->kind == OPTIMIZER_ADAMW;
    const update spared = {
        .scale = (float)(s->clip > 0 && norm > s->clip ? scale * s->clip / norm : scale),
        .keep = 1,
        .rate = (float)(adam ? rate / (1 - pow(momentum, (double)step + 1)) : rate),
        .second_correction = (float)(1 / sqrt(1 - pow(second_momentum, (double)step + 1))),
    };
    update decayed = spared;
    decayed.pull = decoupled ? 0 : (float)s->weight_decay;
    decayed.keep = decoupled ? (float)(1 - rate * s->weight_decay) : 1;

#pragma omp parallel for schedule(static) num_threads(threads)
    for (size_t i = 0; i < o->piece_count; i++) {
        const piece *q = &o->pieces[i];
        if (adam)
            step_adam(q, q->moments + o->size, q->decays ? decayed : spared);
        else
            step_sgd(q, q->decays ? decayed : spared);
    }
    return true;
}
