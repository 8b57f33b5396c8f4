#include "train/steps.h"

#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "train/text_attacks.h"

/* Each pass is attacked as the model is now, and then learnt from. */
static bool learn_attacked(run *r, example_list examples, rng *dropout, error *err)
{
    const trainable *m = r->model;
    const objective own_loss = loss_objective(&r->settings.loss);
    const attacker a = {m, &own_loss, 1,
                        .seed = run_draws(r, DRAW_ATTACK, (size_t)r->state.at.steps).state};
    const arena_mark mark = arena_here(&r->memory);
    const example_list share = run_share(r, examples);
    for (; examples.count > 0; arena_rewind(&r->memory, mark)) {
        const helping part = run_take_pass(r, &examples, share);
        const float *shift = gradient_perturb(&a, &r->settings.attack, part.own,
                                              m->runtime->threads, &r->memory, err);
        if (!shift)
            return err->kind == ERROR_INPUT && fail_diverged(err);
        if (!run_pass(r, part, shift, dropout, nullptr, &r->state.at.tally, err))
            return false;
    }
    return true;
}

static bool learn(const run *r, example_list examples, rng *dropout, rng *targets,
                  loss_tally *tally, error *err)
{
    const example_list share = run_share(r, examples);
    while (examples.count > 0)
        if (!run_pass(r, run_take_pass(r, &examples, share), nullptr, dropout, targets, tally, err))
            return false;
    return true;
}

/* `found` is what an attack made of some of the batch's texts. */
static bool take_step(run *r, example_list batch, example_list found, error *err)
{
    run_position *at = &r->state.at;
    const size_t step = (size_t)at->steps;
    const double predictions_before = at->tally.predictions;
    rng dropout = run_draws(r, DRAW_DROPOUT, step), targets = run_draws(r, DRAW_TARGETS, step);
    if (r->team->rank > 0) /* the earlier steps count once in the sum */
        at->tally = (loss_tally){};

    /* An odd example out is attacked at every other step. */
    const size_t attacked = r->settings.attack.steps > 0 ? (batch.count + step % 2) / 2 : 0;
    const example_list clean = {batch.items + attacked, batch.count - attacked};
    if (!learn(r, clean, &dropout, &targets, &at->tally, err) ||
        !learn(r, found, &dropout, &targets, &at->tally, err) ||
        !learn_attacked(r, (example_list){batch.items, attacked}, &dropout, err))
        return false;

    team_sum(r->team, &at->tally, sizeof at->tally);
    const double mean = 1 / (at->tally.predictions - predictions_before);
    const bool finite =
        isfinite(at->tally.loss) && optimizer_step(&r->optimizer, step, mean, r->model->runtime);
    if (!team_check(r->team, err))
        return false;
    if (!finite) {
        error_set(err, ERROR_INPUT, "the loss or its gradient is not finite at step %zu", step + 1);
        return fail_diverged(err);
    }
    at->steps++;
    return trainable_refresh(r->model, err);
}

/* The batch starts at `first` in this epoch's order. */
static bool attack_and_step(run *r, const char *what, size_t first, size_t count, error *err)
{
    const double started = clock_seconds();
    const arena_mark mark = arena_here(&r->memory);
    example_array found = {};
    const bool ok = attack_batch_texts(r, what, first, count, &found, err) &&
                    take_step(r, (example_list){r->shuffled + first, count},
                              (example_list){found.items, found.count}, err);
    array_free(&found);
    arena_rewind(&r->memory, mark);
    r->state.at.seconds += clock_seconds() - started;
    return ok;
}

bool run_steps(run *r, size_t epoch, error *err)
{
    const size_t count = r->corpus.training.count, size = r->settings.batch_size;
    rng order = run_draws(r, DRAW_ORDER, epoch);
    shuffle_examples(r->corpus.training, &order, r->shuffled, r->order);
    char what[64];
    snprintf(what, sizeof what, "epoch %zu of %zu", epoch + 1, r->settings.epochs);

    for (size_t done = ((size_t)r->state.at.steps - epoch * r->epoch_steps) * size; done < count;
         done += size)
        if (!run_report(r, what, done, count, err) || (r->team->size > 1 && !run_pause(r, err)) ||
            !attack_and_step(r, what, done, min_size(size, count - done), err))
            return false;
    return true;
}
