#include "cli/answer.h"

#include "base/clock.h"
#include "base/numbers.h"
#include "cli/progress.h"
#include "cli/terminal.h"

void forget_place(error *err)
{
    static const char place[] = "text 1: ";
    const error cause = *err;
    if (str_starts_with(str_of(cause.message), place))
        error_set(err, cause.kind, "%s", cause.message + strlen(place));
}

/* The library refuses a batch as a whole. Halving it finds the text to blame. */
static bool answer_batch(job *j, const answerer *how, size_t first, size_t end, error *err)
{
    const input *in = &j->input;
    if (first == end)
        return output_flush(&j->output, err);
    const batch b = {in->texts.items + first, in->rows.items + first, end - first,
                     input_partners(in, first)};
    arena_reset(&j->scratch);
    if (how->answer(j, b, err))
        return output_flush(&j->output, err);
    if (err->kind != ERROR_INPUT)
        return false;
    if (b.count == 1) {
        forget_place(err);
        input_locate(in, b.rows[0].number, err);
        return false;
    }
    const size_t middle = first + b.count / 2;
    return answer_batch(j, how, first, middle, err) && answer_batch(j, how, middle, end, err);
}

static bool answer_all(job *j, const answerer *how, error *err)
{
    input *in = &j->input;
    progress texts = progress_start("texts");
    texts.first = j->done;
    if (input_is_typed(in)) {
        note("type a text on each line, and Ctrl-D to finish");
        texts.visible = false;
    }
    size_t total = 0, size = 1;
    for (bool counted = false; !in->ended;) {
        if (how->rows_wanted && (size = min_size(size, how->rows_wanted(j))) == 0)
            break;
        error bad_row;
        const bool readable = input_read_batch(in, size, &bad_row);
        const double started = clock_seconds();
        if (!answer_batch(j, how, 0, in->texts.count, err))
            return false;
        if (!readable) {
            *err = bad_row;
            return false;
        }
        size = next_batch_size(size, clock_seconds() - started, how->largest_batch);
        j->done += in->texts.count;
        if (!counted && progress_is_due(&texts)) { /* only a long job is worth a count */
            total = input_count(in);
            counted = true;
        }
        progress_update(&texts, how->activity, j->done, total);
    }
    status_clear();
    if (j->done == 0 && in->skipped > 0)
        note("%s ends after %zu text%s, so --offset leaves none", input_name(in), in->skipped,
             plural(in->skipped));
    else if (j->done == 0)
        note("%s holds no texts", input_name(in));
    else if (how->sum_up)
        how->sum_up(j);
    return true;
}

bool answer_texts(const options *o, const answerer *how, void *state, error *err)
{
    job j = {.options = o, .state = state};
    bool ok = (how->classifier ? input_open_for(&j.input, o, option_text(o, how->classifier), err)
                               : input_open(&j.input, o, err)) &&
              (how->opens_output || output_open(&j.output, o, err)) && how->open(&j, err) &&
              answer_all(&j, how, err);
    ok = output_close(&j.output, ok, err);
    arena_free(&j.scratch);
    models_close(&j.models);
    input_close(&j.input);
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
