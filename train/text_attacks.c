#include "train/text_attacks.h"

#include "base/parcel.h"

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

static bool pass_progress(void *context, const char *, uint64_t done, uint64_t)
{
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

static void tally_add(attack_tally *t, row_status status)
{
    t->attacked += status == ROW_SUCCESSFUL || status == ROW_FAILED || status == ROW_OUT_OF_QUERIES;
    t->succeeded += status == ROW_SUCCESSFUL;
    t->out_of_queries += status == ROW_OUT_OF_QUERIES;
}

typedef struct {
    row_status status;
    int truth;
} attack_end;

/* Appends each row's end and last text, and frees the reports. */
static bool wrap_up(const round_of_attacks *a, buffer *parcel, error *err)
{
    bool ok = true;
    for (attack_report *report = a->reports; report < a->reports + a->count; report++) {
        const attack_end end = {report->status, report->truth};
        ok = ok && PARCEL_PUT(parcel, end, err) &&
             parcel_put(parcel, report->text.current.items, report->text.current.count, err);
        attacked_free(&report->text);
    }
    return ok;
}

static bool keep_successes(run *r, str parcel, example_array *found, error *err)
{
    while (parcel.size > 0) {
        const attack_end end = PARCEL_TAKE(&parcel, attack_end);
        const str text = parcel_take(&parcel);
        tally_add(&r->state.attacks[r->state.epochs.count], end.status);
        if (end.status == ROW_SUCCESSFUL &&
            !r->model->encode(r->model, (labelled_texts){&text, &end.truth, 1}, &r->memory, found,
                              err))
            return false;
    }
    return true;
}

bool attack_batch_texts(run *r, const char *what, size_t first, size_t count, example_array *found,
                        error *err)
{
    const size_t due = rows_due(r, first, count);
    if (due == 0)
        return true;
    const span own = team_share(r->team, due);
    round_of_attacks a = {r, what, first, r->corpus.training.count, .count = own.end - own.start};
    if (!round_allocate(&a, err))
        return false;
    rng numbers = run_draws(r, DRAW_ATTACK, (size_t)r->state.at.steps);
    for (size_t i = 0; i < own.end; i++) {
        const uint64_t number = rng_next(&numbers);
        if (i >= own.start)
            a.rows[i - own.start] = (attack_row){r->corpus.training_texts[r->order[first + i]],
                                                 nullptr, r->shuffled[first + i].label, number};
    }
    buffer parcel = {};
    bool ok = round_run(&a, err) && wrap_up(&a, &parcel, err);
    if (ok)
        team_concatenate(r->team, &parcel);
    ok = ok && team_check(r->team, err) && keep_successes(r, buffer_str(&parcel), found, err);
    array_free(&parcel);
    return ok;
}

/* The validation rows are in a random order, so the first are a fair sample. */
bool attack_validation_texts(run *r, double *accuracy, error *err)
{
    const corpus *c = &r->corpus;
    const size_t sample = min_size(c->validation.count, VALIDATION_SAMPLE);
    const span own = team_share(r->team, sample);
    const size_t count = own.end - own.start;
    const arena_mark mark = arena_here(&r->memory);
    round_of_attacks a = {r, ATTACKING_VALIDATION, 0, count, .count = count};
    bool ok = round_allocate(&a, err);
    for (size_t i = own.start; ok && i < own.end; i++)
        a.rows[i - own.start] =
            (attack_row){c->validation_texts[i], nullptr, c->validation.items[i].label, i};
    ok = ok && round_run(&a, err);

    double standing = 0;
    for (size_t i = 0; ok && i < count; i++) {
        attack_report *report = &a.reports[i];
        standing += report->before.label == report->truth && report->status != ROW_SUCCESSFUL;
        attacked_free(&report->text);
    }
    arena_rewind(&r->memory, mark);
    return ok && run_accuracy(r, standing, sample, accuracy, err);
}
