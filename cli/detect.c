#include "base/parcel.h"
#include "cli/answer.h"
#include "cli/cluster/roll_call.h"
#include "cli/results.h"
#include "cli/resume.h"
#include "cli/shard.h"
#include "cli/terminal.h"
#include "cli/victim_labels.h"
#include "io/file.h"

enum { VERDICT_COLUMNS = sizeof "adversarial" - 1 };

typedef struct {
    size_t flagged;
} detect_state;

static bool open_models(job *j, error *err)
{
    return open_guard(&j->models, j->options, err) &&
           ranks_compare_models(j->options, &j->models, FLAGS(&flag_guard), err);
}

static bool read_partial(const char *path, output_extent *kept, detect_state *state, error *err)
{
    static const char mark[] = "\"adversarial\": true"; /* within a text, quotes are escaped */
    str bytes;
    if (!file_map(path, &bytes, err))
        return false;
    *kept = whole_rows(bytes);
    const char *at = bytes.data;
    while (kept->rows > 0 &&
           (at = memmem(at + 1, kept->bytes - (size_t)(at + 1 - bytes.data), mark, strlen(mark))))
        state->flagged++;
    file_unmap(&bytes);
    return true;
}

/* A verdict does not show its text, so only a file that is still the same can be taken up again. */
static bool resume(job *j, error *err)
{
    const options *o = j->options;
    uint64_t stamp = 0;
    output_extent kept = {};
    buffer path = {};
    bool ok = input_start(&j->input, 0, err);
    if (ok && option_given(o, &flag_output) && input_is_file(&j->input))
        ok = stamp_run(o, &j->models, FLAGS(&flag_input, &flag_guard), &stamp, err) &&
             partial_name(o, &path, err);
    if (ok && partial_has_stamp(o, stamp) && is_file(path.items))
        ok = read_partial(path.items, &kept, j->state, err);
    ok = ok && output_resume(&j->output, o, kept, stamp, err) &&
         input_pass_over(&j->input, kept.rows, err);
    if (ok)
        note_resumption(kept, path.items);
    j->done = kept.rows;
    array_free(&path);
    return ok;
}

static void put_marked(page *p, str text, const buckler_span *suspects, size_t count)
{
    size_t at = 0;
    for (size_t i = 0; i < count; at = suspects[i++].end) {
        put_safe(p, str_slice(text, at, suspects[i].start));
        put_marked_word(p, str_slice(text, suspects[i].start, suspects[i].end));
    }
    put_safe(p, str_slice(text, at, text.size));
}

/* Starts a further line about the same text. */
static void begin_remark(page *p)
{
    put(p, "\n%*s", VERDICT_COLUMNS + 2, "");
}

static void put_readable(page *p, const buckler_victim_info *victim, const buckler_verdict *v,
                         batch b, size_t index)
{
    if (v->decision == BUCKLER_ADVERSARIAL)
        put_cell(p, STYLE_BAD, "adversarial", VERDICT_COLUMNS);
    else if (v->checked_words + v->unchecked_words == 0)
        put_cell(p, STYLE_FAINT, "unscored", VERDICT_COLUMNS);
    else if (v->decision == BUCKLER_CLEAN)
        put_cell(p, STYLE_GOOD, "clean", VERDICT_COLUMNS);
    else
        put_cell(p, STYLE_FAINT, "undecided", VERDICT_COLUMNS);
    put(p, "  score %.3f  ", v->score);
    put_cell(p, STYLE_BOLD, victim->label_names[v->label], label_columns(victim));
    put(p, "  ");
    put_partner(p, b.partners, index, true);
    put_marked(p, str_of_text(b.texts[index]), v->suspects,
               v->decision == BUCKLER_CLEAN ? 0 : v->suspect_count);
    put_partner(p, b.partners, index, false);

    if (v->decision == BUCKLER_ADVERSARIAL) {
        begin_remark(p);
        put(p, "repaired to  ");
        put_cell(p, STYLE_BOLD, victim->label_names[v->repaired_label], 0);
    }
    if (v->truncated) {
        begin_remark(p);
        put(p, "truncated: the victim read only part of this text");
    }
    if (v->unchecked_words > 0) {
        begin_remark(p);
        put(p, "%zu of %zu words went unchecked", v->unchecked_words,
            v->checked_words + v->unchecked_words);
    }
}

static bool examine(const job *j, batch b, arena *scratch, buffer *results, error *err)
{
    buckler_verdict *verdicts = arena_alloc(scratch, b.count, sizeof *verdicts, err);
    buckler_error cause;
    if (!verdicts || !succeeded(buckler_detect_pairs(j->models.detector, b.texts, b.partners,
                                                     b.count, verdicts, &cause),
                                &cause, err))
        return false;
    bool ok = true;
    for (const buckler_verdict *v = verdicts; ok && v < verdicts + b.count; v++)
        ok = PARCEL_PUT(results, *v, err) &&
             parcel_put(results, v->suspects, v->suspect_count * sizeof *v->suspects, err);
    buckler_verdicts_release(verdicts, b.count);
    return ok;
}

static bool write_verdicts(job *j, batch b, str *results, error *err)
{
    detect_state *state = j->state;
    const buckler_victim_info *victim = buckler_victim_describe(j->models.victim);
    for (size_t i = 0; i < b.count; i++) {
        buckler_verdict v = PARCEL_TAKE(results, buckler_verdict);
        v.suspects = (buckler_span *)parcel_take(results).data;
        page *p = row_begin(&j->output);
        if (j->output.json)
            put_verdict(p, victim, &v, str_of_text(b.texts[i]));
        else
            put_readable(p, victim, &v, b, i);
        row_end(&j->output, &j->models);
        state->flagged += v.decision == BUCKLER_ADVERSARIAL;
    }
    return page_check(&j->output.page, err);
}

static void report_flagged(const job *j)
{
    const detect_state *state = j->state;
    const buckler_detector_info *detector = buckler_detector_describe(j->models.detector);
    if (detector->has_threshold && option_given(j->options, &flag_input))
        note("%zu of %zu text%s scored below the threshold of %.3f", state->flagged, j->done,
             plural(j->done), detector->threshold);
}

static bool run(const options *o, error *err)
{
    static const answerer how = {
        "detecting",      256,
        open_models,      .sum_up = report_flagged,
        .work = examine,  .write = write_verdicts,
        .resume = resume,
    };
    return answer_texts(o, &how, &(detect_state){}, err);
}

const command detect_command = {
    .name = "detect",
    .summary = "flag adversarial texts, mark suspect words and repair labels",
    .operands = "[TEXT...]",
    .description =
        "By default it looks for words that seem tampered with, restores them, asks the victim "
        "again, and gets a second opinion. --detector mlmd is the MLMD paper's method, which masks "
        "and refills every word. A low score is suspicious.\n\n"
        "The default models come with a threshold. For others, see 'buckler calibrate'.",
    .example = "\"a long but gr3at movie\"",
    .groups =
        GROUPS(OWN_FLAGS(&flag_victim, &flag_label, &flag_detector, &flag_threshold, &flag_guard),
               &masking_flags, &input_flags, &edited_pair_flags, &output_flags, &runtime_flags,
               &shard_flags),
    .run = run,
    .shares_work = true,
};
