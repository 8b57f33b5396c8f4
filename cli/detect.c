#include "cli/answer.h"
#include "cli/results.h"
#include "cli/terminal.h"
#include "cli/victim_labels.h"

enum { VERDICT_COLUMNS = sizeof "adversarial" - 1 };

typedef struct {
    size_t texts, flagged;
} detect_state;

static bool open_models(job *j, error *err)
{
    return open_guard(&j->models, j->options, err);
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

static bool answer(job *j, batch b, error *err)
{
    detect_state *state = j->state;
    const buckler_victim_info *victim = buckler_victim_describe(j->models.victim);
    buckler_verdict *verdicts = arena_alloc(&j->scratch, b.count, sizeof *verdicts, err);
    buckler_error cause;
    if (!verdicts || !succeeded(buckler_detect_pairs(j->models.detector, b.texts, b.partners,
                                                     b.count, verdicts, &cause),
                                &cause, err))
        return false;
    for (size_t i = 0; i < b.count; i++) {
        page *p = row_begin(&j->output);
        if (j->output.json)
            put_verdict(p, victim, &verdicts[i], str_of_text(b.texts[i]));
        else
            put_readable(p, victim, &verdicts[i], b, i);
        row_end(&j->output, &j->models);
        state->flagged += verdicts[i].decision == BUCKLER_ADVERSARIAL;
    }
    state->texts += b.count;
    buckler_verdicts_release(verdicts, b.count);
    return true;
}

static void report_flagged(const job *j)
{
    const detect_state *state = j->state;
    const buckler_detector_info *detector = buckler_detector_describe(j->models.detector);
    if (detector->has_threshold && option_given(j->options, &flag_input))
        note("%zu of %zu text%s scored below the threshold of %.3f", state->flagged, state->texts,
             plural(state->texts), detector->threshold);
}

static bool run(const options *o, error *err)
{
    static const answerer how = {"detecting",       256, open_models, answer, report_flagged,
                                 .classifier = NULL};
    return answer_texts(o, &how, &(detect_state){0}, err);
}

const command detect_command = {
    .name = "detect",
    .summary = "flag adversarial texts, mark suspect words and repair labels",
    .operands = "[TEXT...]",
    .description =
        "By default it looks for words that seem tampered with, restores them, asks the victim "
        "again, "
        "and gets a second opinion. --detector mlmd is the MLMD paper's method, which masks and "
        "refills every word. A low score is suspicious.\n\n"
        "The default models come with a threshold. For others, see 'buckler calibrate'.",
    .example = "\"a long but gr3at movie\"",
    .groups =
        GROUPS(OWN_FLAGS(&flag_victim, &flag_label, &flag_detector, &flag_threshold, &flag_guard),
               &masking_flags, &input_flags, &edited_pair_flags, &output_flags, &runtime_flags),
    .run = run,
};
