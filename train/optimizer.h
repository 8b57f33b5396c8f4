/* SGD with momentum, Adam and AdamW, as PyTorch defines them, with clipping and a schedule. Weight
 * decay spares biases and LayerNorm's gains. Results do not depend on the thread count.
 *
 * In a team, each rank sums the gradients of some of the weights and updates only those, and then
 * they trade the results. That sends no more than summing everywhere would, and shares the work. */
#pragma once

#include "nn/parameter.h"
#include "nn/pass.h"
#include "train/team.h"

typedef enum { OPTIMIZER_SGD, OPTIMIZER_ADAM, OPTIMIZER_ADAMW, OPTIMIZER_COUNT } optimizer_kind;
typedef enum { SCHEDULE_CONSTANT, SCHEDULE_LINEAR, SCHEDULE_COSINE, SCHEDULE_COUNT } schedule_kind;

extern const char *const optimizer_names[OPTIMIZER_COUNT];
extern const char *const schedule_names[SCHEDULE_COUNT];

typedef struct {
    optimizer_kind kind;
    schedule_kind schedule;
    double rate;   /* at its peak */
    double warmup; /* the share of all steps over which it rises */
    double weight_decay;
    double clip; /* the largest norm of all gradients together; 0 for any */
} optimizer_settings;

typedef struct piece piece;

typedef struct {
    optimizer_settings settings;
    size_t total_steps;
    size_t size;    /* of all parameters together */
    float *moments; /* [moment_count, size] */
    size_t moment_count;
    piece *pieces;
    size_t piece_count;
    team *team; /* nullptr, unless the caller sets it */
} optimizer;

/* All that it holds is in `memory`. */
bool optimizer_init(optimizer *o, const optimizer_settings *settings,
                    const parameter_set *parameters, size_t total_steps, arena *memory, error *err);

/* Follows the gradients times `scale`, and zeroes them. If they are not finite, it changes nothing
 * and returns false. Steps count from 0. */
bool optimizer_step(optimizer *o, size_t step, double scale, const runtime *r);

/* Gives each rank all the moments, and not only those of its own weights. */
void optimizer_share_moments(optimizer *o);
