#include "train/run.h"

#include "base/clock.h"

rng run_draws(const run *r, draw purpose, size_t index)
{
    return rng_stream(rng_stream(r->settings.seed, purpose).state, index);
}

example_list run_take_pass(const run *r, example_list *rest)
{
    return take_examples(r->model, rest, r->model->pass_ids);
}

bool run_pass(const run *r, example_list examples, const float *shift, rng *dropout, rng *targets,
              loss_tally *tally, error *err)
{
    const trainable *m = r->model;
    pass p = pass_begin(m->runtime, PRECISION_FP32, m->runtime->threads);
    p.random = dropout;
    p.recording = p.learning = dropout;
    const outcome o = m->forward(&p, m->model, examples.items, examples.count, shift, targets);
    const loss_gradients d = loss_apply(&p, &r->settings.loss, &o, tally);
    if (dropout && !p.failed)
        m->backward(&p, m->model, &o, d.logits, d.features);
    return pass_end(&p, err);
}

bool run_save_state(run *r, error *err)
{
    const bool ok = state_save(&r->state, r->folder.state_path, err);
    r->saved_at = clock_seconds();
    return ok;
}

bool run_report(run *r, const char *what, size_t done, size_t total, error *err)
{
    if (!r->watcher->progress(r->watcher->context, what, done, total))
        return run_save_state(r, err) &&
               FAIL(err, ERROR_CANCELLED, "training was stopped: the same command resumes it");
    return clock_seconds() - r->saved_at < r->settings.save_seconds || run_save_state(r, err);
}

bool fail_diverged(error *err)
{
    const error cause = *err;
    return FAIL(err, ERROR_INPUT, "%s, and nothing more was saved: try a lower --learning-rate",
                cause.message);
}
