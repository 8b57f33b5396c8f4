#include "train/loop.h"

#include <math.h>
#include <stdio.h>

#include "attacks/robustness.h"
#include "base/clock.h"
#include "base/numbers.h"
#include "io/file.h"
#include "train/centres.h"
#include "train/corpus.h"
#include "train/folder.h"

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

enum { PROBE_EXAMPLES = 256 };

typedef struct {
    const trainable *model;
    training_settings settings;
    const training_watcher *watcher;
    arena memory;
    corpus corpus;
    example *shuffled;    /* the training examples, in this epoch's order */
    double *class_counts; /* room for them; NULL for a masked LM */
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

static example_list take_pass(const run *r, example_list *rest)
{
    return take_examples(r->model, rest, r->model->pass_ids);
}

/* Forward and, if `dropout` is given, backward too. */
static bool run_pass(const run *r, example_list examples, const float *shift, rng *dropout,
                     rng *targets, loss_tally *tally, error *err)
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

static bool is_adversarial(const run *r)
{
    return r->settings.attack.steps > 0;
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
           centres_save(&r->settings.loss, r->folder.path, err) &&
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

/* Adds to a message that says what is not finite. */
static bool fail_diverged(error *err)
{
    const error cause = *err;
    return FAIL(err, ERROR_INPUT, "%s, and nothing more was saved: try a lower --learning-rate",
                cause.message);
}

/* Each pass is attacked as the model is now, and then learnt from. */
static bool learn_attacked(run *r, example_list examples, rng *dropout, error *err)
{
    const trainable *m = r->model;
    const objective own_loss = loss_objective(&r->settings.loss);
    const attacker a = {m, &own_loss, 1, draws(r, DRAW_ATTACK, (size_t)r->state.at.steps).state};
    const arena_mark mark = arena_here(&r->memory);
    for (; examples.count > 0; arena_rewind(&r->memory, mark)) {
        const example_list part = take_pass(r, &examples);
        const float *shift =
            gradient_perturb(&a, &r->settings.attack, part, m->runtime->threads, &r->memory, err);
        if (!shift)
            return err->kind == ERROR_INPUT && fail_diverged(err);
        if (!run_pass(r, part, shift, dropout, NULL, &r->state.at.tally, err))
            return false;
    }
    return true;
}

static bool take_step(run *r, example_list batch, error *err)
{
    run_position *at = &r->state.at;
    const size_t step = (size_t)at->steps;
    const double started = clock_seconds(), predictions_before = at->tally.predictions;
    rng dropout = draws(r, DRAW_DROPOUT, step), targets = draws(r, DRAW_TARGETS, step);

    /* An odd example out is attacked at every other step. */
    const size_t attacked = is_adversarial(r) ? (batch.count + step % 2) / 2 : 0;
    for (example_list clean = {batch.items + attacked, batch.count - attacked}; clean.count > 0;)
        if (!run_pass(r, take_pass(r, &clean), NULL, &dropout, &targets, &at->tally, err))
            return false;
    if (!learn_attacked(r, (example_list){batch.items, attacked}, &dropout, err))
        return false;

    const double mean = 1 / (at->tally.predictions - predictions_before);
    if (!isfinite(at->tally.loss) ||
        !optimizer_step(&r->optimizer, step, mean, r->model->runtime)) {
        error_set(err, ERROR_INPUT, "the loss or its gradient is not finite at step %zu", step + 1);
        return fail_diverged(err);
    }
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
            !run_pass(r, take_pass(r, &examples), NULL, NULL, &targets, tally, err))
            return false;
    if (isfinite(tally->loss))
        return true;
    error_set(err, ERROR_INPUT, "the loss is not finite while %s", what);
    return fail_diverged(err);
}

static bool report_attack(void *context, size_t done, size_t total, error *err)
{
    return report(context, "attacking the validation rows", done, total, err);
}

/* By cross-entropy whatever the loss, and from the same starts every time. */
static bool evaluate_attacked(run *r, example_list examples, double *accuracy, error *err)
{
    *accuracy = NAN;
    if (!is_adversarial(r) || examples.count == 0)
        return true;
    const objective plain = loss_objective(&(loss){.kind = LOSS_CE});
    const attacker a = {r->model, &plain, 1, draws(r, DRAW_EVALUATION, 1).state};
    fate *fates = calloc(examples.count, sizeof *fates);
    const bool ok = (fates || FAIL_MEMORY(err)) &&
                    measure_robustness(&a, &r->settings.attack, 1, examples,
                                       (attack_watcher){report_attack, r}, fates, err);
    size_t standing = 0;
    for (size_t i = 0; ok && i < examples.count; i++)
        standing += is_standing(fates[i]);
    *accuracy = (double)standing / (double)examples.count;
    free(fates);
    return ok;
}

static const epoch_record *best_epoch(const run_state *s)
{
    for (size_t i = s->epochs.count; i-- > 0;)
        if (s->epochs.items[i].kept)
            return &s->epochs.items[i];
    return NULL;
}

static double merit(const epoch_record *e)
{
    return e->validation_accuracy +
           (isnan(e->validation_robust_accuracy) ? 0 : e->validation_robust_accuracy);
}

/* Without validation rows, the later epoch wins. */
static bool is_better(const epoch_record *e, const epoch_record *best)
{
    if (!best || e->stuck != best->stuck)
        return !best || best->stuck;
    if (merit(e) == merit(best))
        return e->validation_loss < best->validation_loss;
    return !(merit(e) < merit(best));
}

static double chance_loss(const run *r, example_list examples)
{
    const size_t outputs = r->model->outputs;
    return r->class_counts ? label_entropy(examples, outputs, r->class_counts)
                           : log((double)outputs);
}

static bool is_at_chance(const run *r, example_list examples, loss_tally t)
{
    return t.cross_entropy >= 0.98 * chance_loss(r, examples) * t.predictions;
}

/* An overfitted model can be at chance on the validation rows, so some training rows must agree.
 * They are run again, as the epoch's own losses do not show a collapse in its last steps. */
static bool check_stuck(run *r, loss_tally validation, double *stuck, error *err)
{
    *stuck = false;
    if (!is_at_chance(r, r->corpus.validation, validation))
        return true;
    example_list probe = r->corpus.training;
    probe.count = min_size(probe.count, PROBE_EXAMPLES);
    while (chance_loss(r, probe) == 0 && probe.count < r->corpus.training.count)
        probe.count = min_size(2 * probe.count, r->corpus.training.count);
    loss_tally tally;
    if (!evaluate(r, "validating", probe, &tally, err))
        return false;
    *stuck = is_at_chance(r, probe, tally);
    return true;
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
    };
    if (!check_stuck(r, validation, &e.stuck, err) ||
        !evaluate_attacked(r, r->corpus.validation, &e.validation_robust_accuracy, err))
        return false;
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
        !loss_prepare(&r->settings.loss, m, m->parameters, &centres, err) ||
        (r->settings.source && !centres_inherit(&r->settings.loss, r->settings.source, err)) ||
        (training.labels &&
         !(r->class_counts = arena_alloc(&r->memory, m->outputs, sizeof *r->class_counts, err))))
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
