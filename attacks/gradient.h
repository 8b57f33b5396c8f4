/* FGSM, BIM, MIM and PGD, which are one loop. With g the gradient of a loss at the current point:
 *
 *     v = momentum v + g / ‖g‖₁;   x = project(x + step_size sign(v))
 *
 * Under L2, v / ‖v‖₂ stands for the sign. FGSM is one step of epsilon, BIM several smaller ones,
 * MIM adds the momentum, and PGD starts at a random point. Dropout is off. What happens to an
 * example follows from it and the seed, never from its neighbours or the thread count. */
#pragma once

#include "attacks/ball.h"
#include "models/trainable.h"

typedef struct {
    norm_kind norm;
    double epsilon, step_size, momentum;
    size_t steps;
    bool random_start;
    size_t restarts; /* runs in all: at least 1 */
} gradient_attack;

/* A loss to climb. Only directions matter, so each row's gradients may have any positive scale. */
typedef struct {
    loss_gradients (*ascent)(pass *p, const void *context, const outcome *o);
    const void *context;
} objective;

typedef struct {
    const trainable *model;      /* a classifier */
    const objective *objectives; /* an example must withstand each of them */
    size_t objective_count;
    uint64_t seed;
    /* nullptr, or a model of the same inputs whose gradients are followed instead. `model` then
     * only judges, so nothing that it does to its own gradients can protect it. */
    const trainable *source;
} attacker;

typedef enum {
    FATE_ROBUST,
    FATE_FLAT, /* not fooled, but every gradient was zero, so that proves little */
    FATE_FOOLED,
    FATE_NOT_FINITE,    /* a logit or a gradient on the way was not, and it moved no further */
    FATE_MISCLASSIFIED, /* without any attack */
    FATE_UNANSWERED,    /* a logit is not finite, without any attack */
} fate;

static inline bool is_standing(fate f)
{
    return f == FATE_ROBUST || f == FATE_FLAT;
}

/* Fails for a table without numeric columns. `name` is for the message. */
bool require_inputs_to_shift(const trainable *model, const char *name, error *err);

/* Both take as many examples as fit in one pass, and run each pass on `threads`. */

/* Fills fates[attack_count, stride]. An example is fooled if any point on its way is misclassified,
 * and the search then leaves it. */
bool gradient_decide(const attacker *a, const gradient_attack *attacks, size_t attack_count,
                     example_list examples, int threads, fate *fates, size_t stride, error *err);

/* For training: every example takes all its steps. Returns where each ends, end to end and in
 * `memory`: after its first run that ends misclassified, or else its last. nullptr on failure,
 * which includes a gradient that is not finite. */
const float *gradient_perturb(const attacker *a, const gradient_attack *attack,
                              example_list examples, int threads, arena *memory, error *err);
