#include "train/loop.h"

#include <math.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "io/file.h"
#include "train/centres.h"
#include "train/review.h"
#include "train/steps.h"

static bool save_model(const run *r, error *err)
{
    return r->model->describe(r->model->model, r->folder.path, err) &&
           centres_save(&r->settings.loss, r->folder.path, err) &&
           parameters_save(r->model->parameters, r->model_parameters, r->folder.weights_path, err);
}

static const epoch_record *best_epoch(const run_state *s)
{
    for (size_t i = s->epochs.count; i-- > 0;)
        if (s->epochs.items[i].kept)
            return &s->epochs.items[i];
    return nullptr;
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

/* The clean epochs before an attack on texts do not try it. */
static bool is_out_of_patience(const run *r)
{
    const run_state *s = &r->state;
    const size_t best = (size_t)(best_epoch(s) - s->epochs.items) + 1,
                 clean = (size_t)r->settings.adversary.clean_epochs;
    return r->settings.patience > 0 &&
           s->epochs.count >= max_size(best, clean) + r->settings.patience;
}

static void announce_epoch(const run *r, size_t epoch)
{
    const run_state *s = &r->state;
    r->watcher->epoch(r->watcher->context, epoch + 1, &s->epochs.items[epoch],
                      s->attacks ? s->attacks[epoch] : (attack_tally){});
}

/* The model is saved before the state that says so: a kill in between only repeats the epoch. */
static bool finish_epoch(run *r, error *err)
{
    run_state *s = &r->state;
    const bool writes = r->team->rank == 0;
    epoch_record e;
    if (!review_epoch(r, &e, err))
        return false;
    e.kept = is_better(&e, best_epoch(s));
    if ((e.kept && writes && !save_model(r, err)) || !array_push(&s->epochs, e, err))
        return false;

    s->at.finished = s->epochs.count == r->settings.epochs || is_out_of_patience(r);
    s->at.tally = (loss_tally){};
    s->at.seconds = 0;
    if ((writes && !run_folder_save_metrics(&r->folder, s, err)) || !run_save_state(r, err))
        return false;
    announce_epoch(r, s->epochs.count - 1);
    return true;
}

/* An attack on texts also sees what their ids leave out, such as how an unknown word is spelt. */
static uint64_t hash_texts(labelled_texts texts)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < texts.count; i++)
        hash = XXH3_64bits_withSeed(texts.texts[i].data, texts.texts[i].size, hash);
    return hash;
}

static bool prepare(run *r, labelled_texts training, labelled_texts test, error *err)
{
    const trainable *m = r->model;
    rng split = run_draws(r, DRAW_SPLIT, 0), centres = run_draws(r, DRAW_CENTRES, 0);
    r->model_parameters = m->parameters->all.count;
    if (!corpus_build(&r->corpus, m, training, test, r->settings.validation, &split, &r->memory,
                      err) ||
        !loss_prepare(&r->settings.loss, m, m->parameters, &centres, err) ||
        (r->settings.source && !centres_inherit(&r->settings.loss, m, r->settings.source, err)) ||
        (training.labels &&
         !(r->class_counts = arena_alloc(&r->memory, m->outputs, sizeof *r->class_counts, err))))
        return false;
    r->epoch_steps = divide_up(r->corpus.training.count, r->settings.batch_size);
    r->shuffled = arena_alloc(&r->memory, r->corpus.training.count, sizeof *r->shuffled, err);
    r->order = arena_alloc(&r->memory, r->corpus.training.count, sizeof *r->order, err);
    const bool attacks_texts = r->settings.adversary.attack;
    const uint64_t data = r->corpus.hash ^ (attacks_texts ? hash_texts(training) : 0);
    r->state =
        (run_state){run_start(r->settings.identity ^ data), .planned_epochs = r->settings.epochs,
                    .parameters = m->parameters, .optimizer = &r->optimizer};
    if (attacks_texts && !(r->state.attacks = arena_zalloc(&r->memory, r->settings.epochs,
                                                           sizeof *r->state.attacks, err)))
        return false;
    const bool ok = r->shuffled && r->order &&
                    optimizer_init(&r->optimizer, &r->settings.optimizer, m->parameters,
                                   r->epoch_steps * r->settings.epochs, &r->memory, err);
    r->optimizer.team = r->team;
    return ok;
}

/* Another run's folder is taken over only if that run saved nothing. */
static bool start_or_resume(run *r, error *err)
{
    run_state *s = &r->state;
    const run_position start = s->at;
    if (is_file(r->folder.state_path) && !state_load(s, r->folder.state_path, err) &&
        !(err->kind == ERROR_USAGE && s->at.steps == 0 && !is_file(r->folder.weights_path)))
        return false;
    if (s->at.steps == 0) {
        s->at = start;
        return state_save(s, r->folder.state_path, err) &&
               file_write_in(r->folder.path, "training.json", r->settings.record, err);
    }
    const size_t done = s->epochs.count;
    if (s->at.steps < (double)(done * r->epoch_steps) || (done > 0 && !best_epoch(s)) ||
        done + !s->at.finished > r->settings.epochs)
        return FAIL(err, ERROR_FORMAT, "%s: its position is damaged", r->folder.state_path);
    return true;
}

bool train(const trainable *model, const training_settings *settings, labelled_texts training,
           labelled_texts test, const char *folder, const training_watcher *watcher, error *err)
{
    run r = {.model = model, .settings = *settings, .watcher = watcher};
    r.team = &r.settings.team;
    bool ok = prepare(&r, training, test, err) &&
              (r.team->rank > 0 ||
               (run_folder_open(&r.folder, folder, &r.memory, err) && start_or_resume(&r, err))) &&
              state_share(&r.state, r.team, err) && trainable_refresh(model, err);
    r.saved_at = clock_seconds();
    for (size_t i = 0; ok && i < r.state.epochs.count; i++)
        announce_epoch(&r, i);
    while (ok && !r.state.at.finished)
        ok = run_steps(&r, r.state.epochs.count, err) && finish_epoch(&r, err);
    run_folder_close(&r.folder);
    array_free(&r.state.epochs);
    arena_free(&r.memory);
    return ok;
}
