#include "cli/answer.h"

#include "base/clock.h"
#include "base/parcel.h"
#include "cli/cluster/dealer.h"
#include "cli/cluster/ranks.h"
#include "cli/progress.h"
#include "cli/shard.h"
#include "cli/terminal.h"

typedef struct {
    job job;
    const answerer *how;
    progress progress;
    bool counted;
    size_t total;
    error bad_row; /* that ended the reading */
} session;

/* ---- Bad rows ---- */

void forget_place(error *err)
{
    static const char place[] = "text 1: ";
    const error cause = *err;
    if (str_starts_with(str_of(cause.message), place))
        error_set(err, cause.kind, "%s", cause.message + strlen(place));
}

static void blame_row(const input *in, size_t number, error *err)
{
    forget_place(err);
    input_locate(in, number, err);
}

/* Where `work` goes, or nullptr for the answers to be written at once. */
typedef struct {
    arena scratch;
    buffer *results;
} workbench;

static bool attempt(session *s, batch b, workbench *w, error *err)
{
    arena_reset(w ? &w->scratch : &s->job.scratch);
    return w ? s->how->work(&s->job, b, &w->scratch, w->results, err)
             : s->how->answer(&s->job, b, err) && output_flush(&s->job.output, err);
}

/* The library refuses a batch as a whole. Halving it finds the text to blame, and adds those before
 * it to *good. */
static bool answer_batch(session *s, batch b, workbench *w, size_t *good, error *err)
{
    if (b.count == 0 || attempt(s, b, w, err)) {
        *good += b.count;
        return true;
    }
    return err->kind == ERROR_INPUT && b.count > 1 &&
           answer_batch(s, batch_slice(b, 0, b.count / 2), w, good, err) &&
           answer_batch(s, batch_slice(b, b.count / 2, b.count), w, good, err);
}

static void advance(session *s, size_t rows)
{
    s->job.done += rows;
    /* Only a long job is worth a count, or one whose last tasks must be small. */
    if (!s->counted && (progress_is_due(&s->progress) || rank_count() > 1)) {
        s->total = input_count(&s->job.input);
        s->counted = true;
    }
    progress_update(&s->progress, s->how->activity, s->job.done, s->total);
}

static bool can_read(const session *s)
{
    return !s->job.input.ended && s->bad_row.kind == ERROR_NONE;
}

static batch read_batch(session *s, size_t size)
{
    error cause;
    if (!input_read_batch(&s->job.input, size, &cause))
        s->bad_row = cause;
    return input_batch(&s->job.input);
}

/* ---- In one process ---- */

static bool answer_in_turn(session *s, error *err)
{
    for (size_t size = 1; can_read(s);) {
        const batch b = read_batch(s, size);
        const double started = clock_seconds();
        size_t good = 0;
        if (!answer_batch(s, b, nullptr, &good, err)) {
            if (err->kind == ERROR_INPUT)
                blame_row(&s->job.input, b.rows[good].number, err);
            return false;
        }
        size = next_batch_size(size, clock_seconds() - started, s->how->largest_batch);
        advance(s, b.count);
    }
    return true;
}

/* ---- Among ranks ---- */

/* It ends a task's result. A bad row has to wait its turn, so it is no failure of the task. */
typedef struct {
    size_t good;
    error refusal; /* of the next row, if the batch has more */
} receipt;

static size_t rows_wanted(const session *s)
{
    return s->how->rows_wanted ? s->how->rows_wanted(&s->job) : SIZE_MAX;
}

static bool next_rows(void *context, task_request wanted, buffer *task, error *err)
{
    session *s = context;
    const input *in = &s->job.input;
    const size_t read = in->taken - in->skipped;
    const size_t size = min_size(s->total > read ? task_size(wanted, s->total - read) : wanted.size,
                                 rows_wanted(s));
    if (size == 0 || !can_read(s) || !(wanted.quiet || input_is_ready(in)))
        return true;
    const batch b = read_batch(s, size);
    return b.count == 0 || batch_put(task, b, err);
}

static bool work_on_rows(void *context, str task, buffer *result, error *err)
{
    arena memory = {};
    workbench w = {.results = result};
    receipt r = {};
    batch b;
    bool ok = batch_take(&task, &memory, &b, err);
    if (ok && !answer_batch(context, b, &w, &r.good, &r.refusal) && r.refusal.kind != ERROR_INPUT) {
        *err = r.refusal;
        ok = false;
    }
    arena_free(&w.scratch);
    arena_free(&memory);
    return ok && buffer_append(result, (str){(const char *)&r, sizeof r}, err);
}

/* Other ranks may have gone past the last row that is wanted. */
static bool take_rows(void *context, str task, str result, error *err)
{
    session *s = context;
    job *j = &s->job;
    const receipt *r = (const receipt *)(result.data + result.size) - 1;
    batch b;
    arena_reset(&j->scratch);
    if (!batch_take(&task, &j->scratch, &b, err))
        return false;
    for (size_t at = 0, count; (count = min_size(r->good - at, rows_wanted(s))) > 0; at += count) {
        if (!s->how->write(j, batch_slice(b, at, at + count), &result, err) ||
            !output_flush(&j->output, err))
            return false;
        advance(s, count);
    }
    if (r->good == b.count || rows_wanted(s) == 0)
        return true;
    *err = r->refusal;
    blame_row(&j->input, b.rows[r->good].number, err);
    return false;
}

/* ---- The whole ---- */

static void note_no_rows(const job *j)
{
    const input *in = &j->input;
    if (option_given(j->options, &flag_shard))
        note("%s has too few texts for this shard to get any", input_name(in));
    else if (in->skipped > 0)
        note("%s ends after %zu text%s, so --offset leaves none", input_name(in), in->skipped,
             plural(in->skipped));
    else
        note("%s holds no texts", input_name(in));
}

static bool answer_all(session *s, error *err)
{
    const job *j = &s->job;
    s->progress = progress_start("texts");
    s->progress.first = j->done;
    if (input_is_typed(&j->input)) {
        note("type a text on each line, and Ctrl-D to finish");
        s->progress.visible = false;
    }
    const dealer rows = {next_rows,
                         work_on_rows,
                         take_rows,
                         s,
                         .in_order = true,
                         .largest = s->how->largest_batch,
                         .threads = runtime_options(j->options).threads};
    if (!(s->how->work ? deal(&rows, err) : answer_in_turn(s, err)))
        return false;
    if (s->bad_row.kind != ERROR_NONE && rows_wanted(s) > 0) {
        *err = s->bad_row;
        return false;
    }
    status_clear();
    if (j->done == 0)
        note_no_rows(j);
    else if (s->how->sum_up)
        s->how->sum_up(j);
    return true;
}

static bool lead(session *s, error *err)
{
    job *j = &s->job;
    const options *o = j->options;
    const answerer *how = s->how;
    return read_shard(o, &(shard){}, err) &&
           (how->classifier ? input_open_for(&j->input, o, option_text(o, how->classifier), err)
                            : input_open(&j->input, o, err)) &&
           (how->resume ? check_output(o, err) : output_open(&j->output, o, err)) &&
           how->open(j, err) && (!how->resume || how->resume(j, err)) && answer_all(s, err);
}

bool answer_texts(const options *o, const answerer *how, void *state, error *err)
{
    session s = {{.options = o, .state = state}, .how = how};
    job *j = &s.job;
    const bool ok = is_leader() ? output_close(&j->output, lead(&s, err), err)
                                : how->open(j, err) && work_for_leader(work_on_rows, &s, err);
    arena_free(&j->scratch);
    models_close(&j->models);
    input_close(&j->input);
    return ok;
}

void put_partner(page *p, buckler_partners partners, size_t index, bool before_text)
{
    if (!partners.texts || partners.come_first != before_text)
        return;
    if (!before_text)
        put_cell(p, STYLE_FAINT, "  |  ", 0);
    put_safe(p, str_of_text(partners.texts[index]));
    if (before_text)
        put_cell(p, STYLE_FAINT, "  |  ", 0);
}
