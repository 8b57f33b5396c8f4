#include "train/loop.h"

#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "io/file.h"
#include "train/corpus.h"
#include "train/folder.h"

/* Each use of the seed has a stream of its own, and within it one for each epoch or step. */
typedef enum {
    DRAW_SPLIT,
    DRAW_CENTRES,
    DRAW_ORDER,
    DRAW_DROPOUT,
    DRAW_TARGETS,
    DRAW_EVALUATION
} draw;

typedef struct {
    const trainable *model;
    training_settings settings;
    const training_watcher *watcher;
    arena memory;
    corpus corpus;
    example *shuffled; /* the training examples, in this epoch's order */
    size_t epoch_steps;
    size_t model_parameters; /* the loss's come after them */
    optimizer optimizer;
    run_state state;
    run_folder folder;
    double saved_at;
} run;

static rng draws(const run *r, draw purpose, size_t index)
{
    return rng_stream(rng_stream(r->settings.seed, purpose).state, index);
}

/* Forward and, if `dropout` is given, backward too, over as many examples as one pass should take.
 */
static bool run_pass(const run *r, example_list *examples, rng *dropout, rng *targets,
                     loss_tally *tally, error *err)
{
    const trainable *m = r->model;
    size_t count = 1;
    for (size_t ids = examples->items->count;
         count < examples->count && (ids += examples->items[count].count) <= m->pass_ids;)
        count++;

    pass p = pass_begin(m->runtime, PRECISION_FP32, m->runtime->threads);
    p.random = dropout;
    p.recording = p.learning = dropout;
    const outcome o = m->forward(&p, m->model, examples->items, count, NULL, targets);
    const loss_gradients d = loss_apply(&p, &r->settings.loss, &o, tally);
    if (dropout && !p.failed)
        m->backward(&p, m->model, &o, d.logits, d.features);
    *examples = (example_list){examples->items + count, examples->count - count};
    return pass_end(&p, err);
}

static bool save_state(run *r, error *err)
{
    const bool ok = state_save(&r->state, r->folder.state_path, err);
    r->saved_at = clock_seconds();
    return ok;
}

static bool save_model(const run *r, error *err)
{
    return r->model->describe(r->model->model, r->folder.path, err) &&
           parameters_save(r->model->parameters, r->model_parameters, r->folder.weights_path, err);
}

/* Between steps, where the state is whole. */
static bool report(run *r, const char *what, size_t done, size_t total, error *err)
{
    if (!r->watcher->progress(r->watcher->context, what, done, total))
        return save_state(r, err) &&
               FAIL(err, ERROR_CANCELLED, "training was stopped: the same command resumes it");
    return clock_seconds() - r->saved_at < r->settings.save_seconds || save_state(r, err);
}

static bool take_step(run *r, example_list batch, error *err)
{
    run_position *at = &r->state.at;
    const size_t step = (size_t)at->steps;
    const double started = clock_seconds(), predictions_before = at->tally.predictions;
    rng dropout = draws(r, DRAW_DROPOUT, step), targets = draws(r, DRAW_TARGETS, step);
    while (batch.count > 0)
        if (!run_pass(r, &batch, &dropout, &targets, &at->tally, err))
            return false;

    const double mean = 1 / (at->tally.predictions - predictions_before);
    if (!isfinite(at->tally.loss) ||
        !optimizer_step(&r->optimizer, step, mean, r->model->runtime->threads))
        return FAIL(err, ERROR_INPUT,
                    "the loss or its gradient is not finite at step %zu, and nothing more was "
                    "saved: try a lower --learning-rate",
                    step + 1);
    const bool ok = trainable_refresh(r->model, err);
    at->steps++;
    at->seconds += clock_seconds() - started;
    return ok;
}

static bool run_steps(run *r, size_t epoch, error *err)
{
    const size_t count = r->corpus.training.count, size = r->settings.batch_size;
    rng order = draws(r, DRAW_ORDER, epoch);
    shuffle_examples(r->corpus.training, &order, r->shuffled);
    char what[64];
    snprintf(what, sizeof what, "epoch %zu of %zu", epoch + 1, r->settings.epochs);

    for (size_t done = ((size_t)r->state.at.steps - epoch * r->epoch_steps) * size; done < count;
         done += size)
        if (!report(r, what, done, count, err) ||
            !take_step(r, (example_list){r->shuffled + done, min_size(size, count - done)}, err))
            return false;
    return true;
}

/* The same masks every time, so that epochs can be compared. */
static bool evaluate(run *r, const char *what, example_list examples, loss_tally *tally, error *err)
{
    rng targets = draws(r, DRAW_EVALUATION, 0);
    *tally = (loss_tally){0};
    for (const size_t total = examples.count; examples.count > 0;)
        if (!report(r, what, total - examples.count, total, err) ||
            !run_pass(r, &examples, NULL, &targets, tally, err))
            return false;
    return isfinite(tally->loss) || FAIL(err, ERROR_INPUT,
                                         "the loss is not finite while %s, and nothing more was "
                                         "saved: try a lower --learning-rate",
                                         what);
}

static const epoch_record *best_epoch(const run_state *s)
{
    for (size_t i = s->epochs.count; i-- > 0;)
        if (s->epochs.items[i].kept)
            return &s->epochs.items[i];
    return NULL;
}

/* Without validation rows, the later epoch wins. */
static bool is_better(const epoch_record *e, const epoch_record *best)
{
    if (!best || e->stuck != best->stuck)
        return !best || best->stuck;
    if (e->validation_accuracy == best->validation_accuracy)
        return e->validation_loss < best->validation_loss;
    return !(e->validation_accuracy < best->validation_accuracy);
}

static bool is_at_chance(const run *r, loss_tally t)
{
    return t.cross_entropy >= 0.98 * r->corpus.chance_loss * t.predictions;
}

/* The model is saved before the state that says so: a kill between the two only repeats the epoch.
 */
static bool finish_epoch(run *r, error *err)
{
    run_state *s = &r->state;
    loss_tally validation, test;
    if (!evaluate(r, "validating", r->corpus.validation, &validation, err) ||
        !evaluate(r, "testing", r->corpus.test, &test, err))
        return false;
    epoch_record e = {
        .loss = s->at.tally.loss / s->at.tally.predictions,
        .samples_per_second = (double)r->corpus.training.count / s->at.seconds,
        .validation_loss = validation.cross_entropy / validation.predictions,
        .validation_accuracy = validation.correct / validation.predictions,
        .test_accuracy = test.correct / test.predictions,
        .stuck = is_at_chance(r, s->at.tally) && is_at_chance(r, validation),
    };
    e.kept = is_better(&e, best_epoch(s));
    if ((e.kept && !save_model(r, err)) || !array_push(&s->epochs, e, err))
        return false;

    const size_t since_best = (size_t)(s->epochs.items + s->epochs.count - 1 - best_epoch(s));
    s->at.finished = s->epochs.count == r->settings.epochs ||
                     (r->settings.patience > 0 && since_best >= r->settings.patience);
    s->at.tally = (loss_tally){0};
    s->at.seconds = 0;
    if (!run_folder_save_metrics(&r->folder, s, err) || !save_state(r, err))
        return false;
    r->watcher->epoch(r->watcher->context, s->epochs.count, &e);
    return true;
}

static bool prepare(run *r, labelled_texts training, labelled_texts test, error *err)
{
    const trainable *m = r->model;
    rng split = draws(r, DRAW_SPLIT, 0), centres = draws(r, DRAW_CENTRES, 0);
    r->model_parameters = m->parameters->all.count;
    if (!corpus_build(&r->corpus, m, training, test, r->settings.validation, &split, &r->memory,
                      err) ||
        !loss_prepare(&r->settings.loss, m, m->parameters, &centres, err))
        return false;
    r->epoch_steps = divide_up(r->corpus.training.count, r->settings.batch_size);
    r->shuffled = arena_alloc(&r->memory, r->corpus.training.count, sizeof *r->shuffled, err);
    r->state = (run_state){run_start(r->settings.identity ^ r->corpus.hash),
                           .parameters = m->parameters, .optimizer = &r->optimizer};
    return r->shuffled && optimizer_init(&r->optimizer, &r->settings.optimizer, m->parameters,
                                         r->epoch_steps * r->settings.epochs, &r->memory, err);
}

/* Another run's folder is taken over only if that run saved nothing. */
static bool start_or_resume(run *r, error *err)
{
    run_state *s = &r->state;
    const run_position start = s->at;
    r->saved_at = clock_seconds();
    if (is_file(r->folder.state_path) && !state_load(s, r->folder.state_path, err) &&
        !(err->kind == ERROR_USAGE && s->at.steps == 0 && !is_file(r->folder.weights_path)))
        return false;
    if (s->at.steps == 0) {
        s->at = start;
        return save_state(r, err) &&
               file_write_in(r->folder.path, "training.json", r->settings.record, err);
    }
    const size_t done = s->epochs.count;
    if (s->at.steps < (double)(done * r->epoch_steps) || (done > 0 && !best_epoch(s)) ||
        (done >= r->settings.epochs && !s->at.finished))
        return FAIL(err, ERROR_FORMAT, "%s: its position is damaged", r->folder.state_path);
    for (size_t i = 0; i < done; i++)
        r->watcher->epoch(r->watcher->context, i + 1, &s->epochs.items[i]);
    return true;
}

bool train(const trainable *model, const training_settings *settings, labelled_texts training,
           labelled_texts test, const char *folder, const training_watcher *watcher, error *err)
{
    run r = {.model = model, .settings = *settings, .watcher = watcher};
    bool ok = prepare(&r, training, test, err) &&
              run_folder_open(&r.folder, folder, &r.memory, err) && start_or_resume(&r, err) &&
              trainable_refresh(model, err);
    while (ok && !r.state.at.finished)
        ok = run_steps(&r, r.state.epochs.count, err) && finish_epoch(&r, err);
    run_folder_close(&r.folder);
    array_free(&r.state.epochs);
    arena_free(&r.memory);
    return ok;
}
