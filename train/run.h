/* A run under way, and what the parts of the training loop share. */
#pragma once

#include "train/corpus.h"
#include "train/folder.h"
#include "train/loop.h"

/* Each use of the seed has a stream of its own, and within it one for each epoch or step. */
typedef enum {
    DRAW_SPLIT,
    DRAW_CENTRES,
    DRAW_ORDER,
    DRAW_DROPOUT,
    DRAW_TARGETS,
    DRAW_EVALUATION,
    DRAW_ATTACK,
} draw;

typedef struct {
    const trainable *model;
    training_settings settings;
    const training_watcher *watcher;
    arena memory;
    corpus corpus;
    example *shuffled;    /* the training examples, in this epoch's order */
    size_t *order;        /* their places in the corpus */
    double *class_counts; /* room for them; NULL for a masked LM */
    size_t epoch_steps;
    size_t model_parameters; /* the loss's come after them */
    optimizer optimizer;
    run_state state;
    run_folder folder;
    double saved_at;
} run;

rng run_draws(const run *r, draw purpose, size_t index);

/* Takes as many examples off the front of *rest as one pass should. */
example_list run_take_pass(const run *r, example_list *rest);

/* Forward and, if `dropout` is given, backward too. */
bool run_pass(const run *r, example_list examples, const float *shift, rng *dropout, rng *targets,
              loss_tally *tally, error *err);

bool run_save_state(run *r, error *err);

/* It may save the state, so call it only where that is whole: before a step has learnt anything. */
bool run_report(run *r, const char *what, size_t done, size_t total, error *err);

/* Adds to a message that says what is not finite. */
bool fail_diverged(error *err);
