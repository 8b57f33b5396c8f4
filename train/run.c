#include "train/run.h"

#include "base/clock.h"

rng run_draws(const run *r, draw purpose, size_t index)
{
    return rng_stream(rng_stream(r->settings.seed, purpose).state, index);
}

static size_t cost_of(const trainable *m, example_list examples)
{
    size_t cost = 0;
    for (size_t i = 0; i < examples.count; i++)
        cost += example_cost(m, &examples.items[i]);
    return cost;
}

/* An example goes to the rank in whose part of the whole cost its middle lies. */
example_list run_share(const run *r, example_list examples)
{
    const size_t total = cost_of(r->model, examples);
    example_list own = {examples.items, 0};
    for (size_t i = 0, before = 0; i < examples.count; i++) {
        const size_t cost = example_cost(r->model, &examples.items[i]);
        const size_t rank = (2 * before + cost) * r->team->size / (2 * total + 1);
        own.items += rank < r->team->rank;
        own.count += rank == r->team->rank;
        before += cost;
    }
    return own;
}

static const example *nearest_within(example_list list, const example *x)
{
    return x < list.items ? list.items : x > list.items + list.count ? list.items + list.count : x;
}

helping run_take_pass(const run *r, example_list *rest, example_list share)
{
    const example_list all = take_examples(r->model, rest, r->model->pass_ids);
    const example *first = nearest_within(all, share.items),
                  *end = nearest_within(all, share.items + share.count);
    return (helping){all, {first, (size_t)(end - first)}};
}

bool run_pass(const run *r, helping examples, const float *shift, rng *dropout, rng *targets,
              loss_tally *tally, error *err)
{
    const trainable *m = r->model;
    const example_list own = examples.own;
    pass p = pass_begin(m->runtime, dropout ? r->settings.precision : PRECISION_FP32,
                        m->runtime->threads);
    p.random = dropout;
    p.recording = p.learning = dropout;
    p.omitted.before = (size_t)(own.items - examples.all.items);
    p.omitted.after = examples.all.count - p.omitted.before - own.count;
    const outcome o = m->forward(&p, m->model, own.items, own.count, shift, targets);
    const loss_gradients d = loss_apply(&p, &r->settings.loss, &o, tally);
    if (dropout && !p.failed && own.count > 0)
        m->backward(&p, m->model, &o, d.logits, d.features);
    return pass_end(&p, err);
}

bool run_accuracy(const run *r, double right, size_t rows, double *accuracy, error *err)
{
    team_sum(r->team, &right, sizeof right);
    *accuracy = right / (double)rows;
    return team_check(r->team, err);
}

bool run_save_state(run *r, error *err)
{
    if (state_has_weights(&r->state))
        optimizer_share_moments(&r->optimizer);
    if (!team_check(r->team, err) ||
        (r->team->rank == 0 && !state_save(&r->state, r->folder.state_path, err)))
        return false;
    team_broadcast(r->team, &(char){}, 1); /* so that no rank ends before it is saved */
    r->saved_at = clock_seconds();
    return team_check(r->team, err);
}

bool run_pause(run *r, error *err)
{
    struct {
        double stop, save;
    } votes = {r->stopping, clock_seconds() - r->saved_at >= r->settings.save_seconds};
    team_sum(r->team, &votes, sizeof votes);
    return team_check(r->team, err) && (votes.stop + votes.save == 0 || run_save_state(r, err)) &&
           (votes.stop == 0 ||
            FAIL(err, ERROR_CANCELLED, "training was stopped: the same command resumes it"));
}

bool run_report(run *r, const char *what, size_t done, size_t total, error *err)
{
    r->stopping |= !r->watcher->progress(r->watcher->context, what, done, total);
    return r->team->size > 1 || run_pause(r, err);
}

bool fail_diverged(error *err)
{
    const error cause = *err;
    return FAIL(err, ERROR_INPUT, "%s, and nothing more was saved: try a lower --learning-rate",
                cause.message);
}
