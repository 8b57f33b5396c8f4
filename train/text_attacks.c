#include "train/text_attacks.h"

#include "base/numbers.h"

enum { VALIDATION_SAMPLE = 200 };

/* Some rows, and what became of them. */
typedef struct {
    run *run;
    const char *what;
    size_t done, total; /* as progress shows them, before these rows */
    attack_row *rows;
    attack_report *reports;
    size_t count;
    bool stopped;
    error why;
} round_of_attacks;

static bool round_allocate(round_of_attacks *a, error *err)
{
    return (a->rows = arena_alloc(&a->run->memory, a->count, sizeof *a->rows, err)) &&
           (a->reports = arena_alloc(&a->run->memory, a->count, sizeof *a->reports, err));
}

static bool pass_progress(void *context, const char *what, uint64_t done, uint64_t total)
{
    (void)what, (void)total;
    round_of_attacks *a = context;
    a->stopped = !run_report(a->run, a->what, a->done + done, a->total, &a->why);
    return !a->stopped;
}

/* On success, the caller frees each report's text. */
static bool round_run(round_of_attacks *a, error *err)
{
    const text_adversary *by = &a->run->settings.adversary;
    victim_forget(by->victim);
    const bool ok =
        text_attack_run(by->attack, by->victim, a->rows, a->count, a->run->model->runtime->threads,
                        (attack_progress){pass_progress, a}, a->reports, err);
    if (a->stopped)
        *err = a->why;
    return ok;
}

/* Fractions of a row carry over to the next batch, so even the smallest batches get their share. */
static size_t rows_due(const run *r, size_t first, size_t count)
{
    const text_adversary *by = &r->settings.adversary;
    if (!by->attack || r->state.at.steps + 1 <= by->clean_epochs * (double)r->epoch_steps)
        return 0;
    const size_t before = (size_t)(by->share * (double)first);
    return min_size(count, (size_t)(by->share * (double)(first + count)) - before);
}

static bool keep_success(run *r, const attack_report *report, example_array *found, error *err)
{
    const str text = buffer_str(&report->text.current);
    return r->model->encode(r->model, (labelled_texts){&text, &report->truth, 1}, &r->memory, found,
                            err);
}

static void tally_add(attack_tally *t, row_status status)
{
    t->attacked += status == ROW_SUCCESSFUL || status == ROW_FAILED || status == ROW_OUT_OF_QUERIES;
    t->succeeded += status == ROW_SUCCESSFUL;
    t->out_of_queries += status == ROW_OUT_OF_QUERIES;
}

bool attack_batch_texts(run *r, const char *what, size_t first, size_t count, example_array *found,
                        error *err)
{
    round_of_attacks a = {r, what, first, r->corpus.training.count,
                          .count = rows_due(r, first, count)};
    if (a.count == 0)
        return true;
    if (!round_allocate(&a, err))
        return false;
    rng numbers = run_draws(r, DRAW_ATTACK, (size_t)r->state.at.steps);
    for (size_t i = 0; i < a.count; i++)
        a.rows[i] = (attack_row){r->corpus.training_texts[r->order[first + i]], NULL,
                                 r->shuffled[first + i].label, rng_next(&numbers)};
    if (!round_run(&a, err))
        return false;

    bool ok = true;
    for (attack_report *report = a.reports; report < a.reports + a.count; report++) {
        tally_add(&r->state.attacks[r->state.epochs.count], report->status);
        ok = ok && (report->status != ROW_SUCCESSFUL || keep_success(r, report, found, err));
        attacked_free(&report->text);
    }
    return ok;
}

/* The validation rows are in a random order, so the first are a fair sample. */
bool attack_validation_texts(run *r, double *accuracy, error *err)
{
    const corpus *c = &r->corpus;
    const size_t count = min_size(c->validation.count, VALIDATION_SAMPLE);
    const arena_mark mark = arena_here(&r->memory);
    round_of_attacks a = {r, ATTACKING_VALIDATION, 0, count, .count = count};
    bool ok = round_allocate(&a, err);
    for (size_t i = 0; ok && i < count; i++)
        a.rows[i] = (attack_row){c->validation_texts[i], NULL, c->validation.items[i].label, i};
    ok = ok && round_run(&a, err);

    size_t standing = 0;
    for (size_t i = 0; ok && i < count; i++) {
        attack_report *report = &a.reports[i];
        standing += report->before.label == report->truth && report->status != ROW_SUCCESSFUL;
        attacked_free(&report->text);
    }
    *accuracy = (double)standing / (double)count;
    arena_rewind(&r->memory, mark);
    return ok;
}
