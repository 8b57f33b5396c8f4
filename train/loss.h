/* Cross-entropy, and three losses that also shape the logits or the last hidden layer. With x that
 * layer, y the label and c a learned centre for each class:
 *
 *   center      adds λ ‖x - c[y]‖²
 *   marginal    takes the margin off the true class's logit first
 *   marg-contr  is marginal, plus ‖x - c[y]‖ / (1 + Σ ‖x - c[j]‖) over the other classes j */
#pragma once

#include "attacks/gradient.h"

typedef enum {
    LOSS_CE,
    LOSS_CENTER,
    LOSS_MARGINAL,
    LOSS_MARGINAL_CONTRASTIVE,
    LOSS_COUNT
} loss_kind;

extern const char *const loss_names[LOSS_COUNT];

typedef struct {
    loss_kind kind;
    float margin, center_weight;
    parameter *centres; /* [classes, feature width]; nullptr if the loss has none */
} loss;

static inline bool loss_has_centres(loss_kind kind)
{
    return kind == LOSS_CENTER || kind == LOSS_MARGINAL_CONTRASTIVE;
}

/* Adds the centres, if it needs them, to `set`. */
bool loss_prepare(loss *l, const trainable *model, parameter_set *set, rng *random, error *err);

/* Sums over predictions. */
typedef struct {
    double loss, cross_entropy, correct, predictions;
} loss_tally;

/* Adds to *tally. The gradients are of the sum, not of the mean. */
loss_gradients loss_apply(pass *p, const loss *l, const outcome *o, loss_tally *tally);

/* For an attack to climb. `l` must outlive it. */
objective loss_objective(const loss *l);
