/* The one training loop. Every random draw follows from the seed and the step, and nothing depends
 * on the thread count, so a run that is stopped and started again ends with the same weights.
 * The ranks of a team divide each batch, and draw what one process would. */
#pragma once

#include "attacks/text_attack.h"
#include "train/state.h"

typedef struct {
    const text_attack *attack; /* nullptr for none */
    victim *victim;            /* over the model's live_classifier */
    double share;              /* of each batch */
    double clean_epochs;       /* before the first attack; it may be a fraction */
} text_adversary;

typedef struct {
    loss loss;
    optimizer_settings optimizer;
    gradient_attack attack;   /* on half of each batch, unless it has no steps */
    text_adversary adversary; /* in place of that */
    precision precision;      /* of the products in a learning step; all else is in fp32 */
    size_t epochs, batch_size;
    double validation; /* the share of training examples held out, to choose the best epoch */
    size_t patience;   /* stop after so many epochs without a better one; 0 never stops */
    uint64_t seed;
    double save_seconds; /* between saves of the state within an epoch */

    team team; /* only its rank 0 uses the folder */

    const char *source; /* the checkpoint, whose centres are inherited; or nullptr */
    uint64_t identity;  /* a hash of the settings and the model: only the same run may resume */
    str record;         /* saved as training.json */
} training_settings;

typedef struct {
    /* Returning false saves the state and cancels the run. */
    bool (*progress)(void *context, const char *what, uint64_t done, uint64_t total);
    /* For every finished epoch, from 1, those before a resumption included. */
    void (*epoch)(void *context, size_t number, const epoch_record *record, attack_tally attacks);
    void *context;
} training_watcher;

/* Leaves the best epoch's model in `folder`. The test texts are only reported on. */
bool train(const trainable *model, const training_settings *settings, labelled_texts training,
           labelled_texts test, const char *folder, const training_watcher *watcher, error *err);
