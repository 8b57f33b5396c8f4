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
    double *class_counts; /* room for them; nullptr for a masked LM */
    size_t epoch_steps;
    size_t model_parameters; /* the loss's come after them */
    optimizer optimizer;
    run_state state;
    run_folder folder;
    double saved_at;
    team *team;    /* the settings' */
    bool stopping; /* this rank's watcher has asked for it */
} run;

rng run_draws(const run *r, draw purpose, size_t index);

/* This rank's part of some examples: the parts cost about the same. */
example_list run_share(const run *r, example_list examples);

/* As many examples as one pass should take. This rank runs `own`, a part that may be empty. */
typedef struct {
    example_list all, own;
} helping;

/* Takes them off the front of *rest. `share` is run_share's of the whole list. */
helping run_take_pass(const run *r, example_list *rest, example_list share);

/* Forward and, if `dropout` is given, backward too. */
bool run_pass(const run *r, helping examples, const float *shift, rng *dropout, rng *targets,
              loss_tally *tally, error *err);

/* Of `rows`, of which the ranks each found some to be right. */
bool run_accuracy(const run *r, double right, size_t rows, double *accuracy, error *err);

/* All ranks call these two together. The second saves the state if that is due, or if any rank was
 * told to stop, so call it only where the state is whole: before a step has learnt anything. */
bool run_save_state(run *r, error *err);
bool run_pause(run *r, error *err);

/* A run without a team also pauses. */
bool run_report(run *r, const char *what, size_t done, size_t total, error *err);

/* Adds to a message that says what is not finite. */
bool fail_diverged(error *err);
