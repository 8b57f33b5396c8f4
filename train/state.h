/* All that a run needs to go on from where it stopped, in one safetensors file. */
#pragma once

#include "train/loss.h"
#include "train/optimizer.h"

/* These three are stored as rows of doubles: a change to any is a new STATE_FORMAT. */
enum { STATE_FORMAT = 1 };

typedef struct {
    double loss, samples_per_second;
    double validation_loss, validation_accuracy, test_accuracy; /* NAN without such rows */
    double validation_robust_accuracy; /* under the run's attack; NAN without one */
    double stuck;                      /* at chance: 0 or 1 */
    double kept;                       /* its weights were saved as the best so far: 0 or 1 */
} epoch_record;

typedef struct {
    double format;
    double identity[2]; /* the halves of a hash of the model, data and settings */
    double steps;       /* taken so far; with none, the weights and moments are left out */
    double finished;    /* 0 or 1; so they are then */
    loss_tally tally;   /* of the epoch under way */
    double seconds;     /* likewise */
} run_position;

/* Of one epoch's training rows. A row that the model gets wrong is not attacked. */
typedef struct {
    double attacked, succeeded, out_of_queries;
} attack_tally;

typedef struct {
    run_position at;
    ARRAY(epoch_record) epochs;
    attack_tally *attacks; /* [planned_epochs]; nullptr without an attack on texts */
    size_t planned_epochs;
    parameter_set *parameters;
    optimizer *optimizer;
} run_state;

run_position run_start(uint64_t identity);

static inline bool state_has_weights(const run_state *s)
{
    return !s->at.finished && s->at.steps > 0;
}

bool state_save(const run_state *s, const char *path, error *err);

/* s->at is run_start's. A file of another run fails with ERROR_USAGE. */
bool state_load(run_state *s, const char *path, error *err);

/* Gives the other ranks the state of rank 0. Their s->at is run_start's. */
bool state_share(run_state *s, team *t, error *err);
