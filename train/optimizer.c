#include "train/optimizer.h"

#include <math.h>

#include "base/numbers.h"
#include "nn/tensor.h"

const char *const optimizer_names[OPTIMIZER_COUNT] = {"sgd", "adam", "adamw"};
const char *const schedule_names[SCHEDULE_COUNT] = {"constant", "linear", "cosine"};

enum { PIECE_SIZE = 1 << 15 };

static constexpr double momentum = 0.9;
static constexpr double second_momentum = 0.999;
static constexpr double adam_epsilon = 1e-8;

/* A run of one parameter: the unit of work for threads and ranks, and of summing. */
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
                               o->moment_count > 1 ? moments + o->size + at : nullptr,
                               min_size(PIECE_SIZE, q->size - at)},
                              .decays = q->view.rank > 1};
        moments += q->size;
    }
    return true;
}

static double scheduled_rate(const optimizer *o, size_t step)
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

/* ---- In a team. The ranks own the pieces in turn. ---- */

/* Empty past the last. */
static descent_state piece_at(const optimizer *o, size_t index)
{
    return index < o->piece_count ? o->pieces[index].state : (descent_state){};
}

/* Each piece's gradient becomes the sum on its owner, and zero elsewhere. */
static void pool_gradients(const optimizer *o, team *t)
{
    float *room = t->size > 1 ? malloc(PIECE_SIZE * sizeof *room) : nullptr;
    if (t->size > 1 && !room)
        error_set(&t->failure, ERROR_MEMORY, "out of memory");
    for (size_t first = 0; room && first < o->piece_count; first += t->size) {
        const descent_state own = piece_at(o, first + t->rank);
        for (size_t d = 1; d < t->size; d++) {
            const descent_state theirs = piece_at(o, first + team_ahead(t, d));
            team_swap(t, d, theirs.gradient, theirs.size * sizeof *room, room,
                      own.size * sizeof *room);
            add_scaled(own.gradient, 1, room, own.size);
            if (theirs.size > 0)
                memset(theirs.gradient, 0, theirs.size * sizeof *room);
        }
    }
    free(room);
}

typedef enum { PART_VALUES, PART_FIRST_MOMENT, PART_SECOND_MOMENT } piece_part;

static float *part_of(descent_state s, piece_part part)
{
    return part == PART_VALUES         ? s.values
           : part == PART_FIRST_MOMENT ? s.first_moment
                                       : s.second_moment;
}

/* Each owner gives the others that part of its pieces. */
static void share(const optimizer *o, team *t, piece_part part)
{
    for (size_t first = 0; first < o->piece_count; first += t->size) {
        const descent_state own = piece_at(o, first + t->rank);
        for (size_t d = 1; d < t->size; d++) {
            const descent_state theirs = piece_at(o, first + team_behind(t, d));
            team_swap(t, d, part_of(own, part), own.size * sizeof(float), part_of(theirs, part),
                      theirs.size * sizeof(float));
        }
    }
}

void optimizer_share_moments(optimizer *o)
{
    share(o, o->team, PART_FIRST_MOMENT);
    if (o->moment_count > 1)
        share(o, o->team, PART_SECOND_MOMENT);
}

/* ---- A step ---- */

static double gradient_norm(optimizer *o, team *t, const runtime *r)
{
#pragma omp parallel for schedule(static) num_threads(r->threads)
    for (size_t i = t->rank; i < o->piece_count; i += t->size)
        o->pieces[i].squares =
            r->kernels->sum_squares(o->pieces[i].state.gradient, o->pieces[i].state.size);
    double squares = 0;
    for (size_t i = t->rank; i < o->piece_count; i += t->size)
        squares += o->pieces[i].squares;
    team_sum(t, &squares, sizeof squares);
    return sqrt(squares);
}

bool optimizer_step(optimizer *o, size_t step, double scale, const runtime *r)
{
    const optimizer_settings *s = &o->settings;
    team alone = {.size = 1}, *t = o->team ?: &alone;
    pool_gradients(o, t);
    const double norm = scale * gradient_norm(o, t, r), rate = scheduled_rate(o, step);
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
    for (size_t i = t->rank; i < o->piece_count; i += t->size)
        r->kernels->descend(&o->pieces[i].state, o->pieces[i].decays ? &decayed : &spared);
    share(o, t, PART_VALUES);
    return true;
}
