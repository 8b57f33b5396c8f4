#include "train/optimizer.h"

#include <math.h>

#include "base/numbers.h"

const char *const optimizer_names[OPTIMIZER_COUNT] = {"sgd", "adam", "adamw"};
const char *const schedule_names[SCHEDULE_COUNT] = {"constant", "linear", "cosine"};

enum { PIECE_SIZE = 1 << 15 };

static const double momentum = 0.9, second_momentum = 0.999, adam_epsilon = 1e-8;

/* A run of one parameter: the unit of work for threads, and of summing. */
struct piece {
    descent_state state;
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
            *next++ = (piece){{q->values + at, q->gradient + at, moments + at,
                               o->moment_count > 1 ? moments + o->size + at : NULL,
                               min_size(PIECE_SIZE, q->size - at)},
                              .decays = q->view.rank > 1};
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

static double gradient_norm(optimizer *o, const runtime *r)
{
#pragma omp parallel for schedule(static) num_threads(r->threads)
    for (size_t i = 0; i < o->piece_count; i++)
        o->pieces[i].squares =
            r->kernels->sum_squares(o->pieces[i].state.gradient, o->pieces[i].state.size);
    double squares = 0;
    for (size_t i = 0; i < o->piece_count; i++)
        squares += o->pieces[i].squares;
    return sqrt(squares);
}

bool optimizer_step(optimizer *o, size_t step, double scale, const runtime *r)
{
    const optimizer_settings *s = &o->settings;
    const double norm = scale * gradient_norm(o, r), rate = optimizer_rate(o, step);
    if (!isfinite(norm))
        return false;
    const bool adam = s->kind != OPTIMIZER_SGD, decoupled = s->kind == OPTIMIZER_ADAMW;
    const descent spared = {
        .scale = (float)(s->clip > 0 && norm > s->clip ? scale * s->clip / norm : scale),
        .momentum = (float)momentum,
        .keep = 1,
        .first_share = (float)(1 - momentum),
        .second_share = (float)(1 - second_momentum),
        .epsilon = (float)adam_epsilon,
        .rate = (float)(adam ? rate / (1 - pow(momentum, (double)step + 1)) : rate),
        .second_correction = (float)(1 / sqrt(1 - pow(second_momentum, (double)step + 1))),
    };
    descent decayed = spared;
    decayed.pull = decoupled ? 0 : (float)s->weight_decay;
    decayed.keep = decoupled ? (float)(1 - rate * s->weight_decay) : 1;

#pragma omp parallel for schedule(static) num_threads(r->threads)
    for (size_t i = 0; i < o->piece_count; i++)
        r->kernels->descend(&o->pieces[i].state, o->pieces[i].decays ? &decayed : &spared);
    return true;
}
