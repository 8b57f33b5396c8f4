#include "cli/answer.h"
#include "cli/results.h"
#include "cli/terminal.h"
#include "cli/victim_labels.h"

static const flag flag_model = {
    .name = "model",
    .argument = "MODEL",
    .help = "the classifier, or the address of its server",
    .fallback = BUCKLER_DEFAULT_VICTIM,
};

typedef struct {
    label_map *labels; /* nullptr unless accuracy is wanted */
    tally tally;
    usual_answers usual;
} predict_state;

static bool open_classifier(job *j, error *err)
{
    predict_state *state = j->state;
    const options *o = j->options;
    const buckler_options runtime = runtime_options(o);
    if (!open_victim(&j->models, o, &flag_model, &runtime, err))
        return false;
    const char *column = option_text(o, &flag_label_column);
    const bool labelled = column ? strcmp(column, "none") != 0 : option_given(o, &flag_label_map);
    if (labelled && !open_label_map(o, j->models.victim, &state->labels, err))
        return false;
    j->input.labels = state->labels;
    return true;
}

/* A label is an output, or else it is yes (1) or no (0) to the output that label 1 names. */
static float label_probability(const buckler_victim_info *victim, prediction_row row)
{
    const int label = row.prediction.label;
    for (size_t i = 0; victim->sigmoid && i < victim->outputs; i++)
        if (strcmp(victim->output_names[i], victim->label_names[label]) == 0)
            return row.probabilities[i];
    for (size_t i = 0; victim->sigmoid && i < victim->outputs; i++)
        if (strcmp(victim->output_names[i], victim->label_names[1]) == 0)
            return 1 - row.probabilities[i];
    return row.probabilities[label];
}

static void put_cells(page *p, str row)
{
    put_safe(p, row_next_cell(&row));
    while (row.size > 0) {
        put(p, ",");
        put_safe(p, row_next_cell(&row));
    }
}

static void put_readable(page *p, const buckler_victim_info *victim, prediction_row row, batch b,
                         size_t index)
{
    const buckler_text text = b.texts[index];
    put_cell(p, STYLE_BOLD, victim->label_names[row.prediction.label], label_columns(victim));
    put(p, "  %.4f  ", label_probability(victim, row));
    if (victim->column_count > 0)
        put_cells(p, (str){text.data, text.size});
    else
        put_safe(p, (str){text.data, text.size});
    put_partner(p, b.partners, index, false);
    if (row.prediction.truncated)
        put_cell(p, STYLE_FAINT, "  (truncated)", 0);
}

static bool answer(job *j, batch b, error *err)
{
    predict_state *state = j->state;
    const buckler_victim_info *victim = buckler_victim_describe(j->models.victim);
    const size_t outputs = victim->outputs;
    buckler_prediction *predictions = arena_alloc(&j->scratch, b.count, sizeof *predictions, err);
    float *logits = arena_alloc(&j->scratch, b.count * outputs, sizeof *logits, err);
    float *probabilities = arena_alloc(&j->scratch, b.count * outputs, sizeof *logits, err);
    buckler_error cause;
    if (!predictions || !logits || !probabilities ||
        !succeeded(buckler_predict_pairs(j->models.victim, b.texts, b.partners, b.count,
                                         predictions, logits, probabilities, &cause),
                   &cause, err))
        return false;

    for (size_t i = 0; i < b.count; i++) {
        const prediction_row row = {predictions[i], logits + i * outputs,
                                    probabilities + i * outputs};
        page *p = row_begin(&j->output);
        if (j->output.json)
            put_prediction(p, victim, row);
        else
            put_readable(p, victim, row, b, i);
        row_end(&j->output, &j->models);
        tally_add(&state->tally, b.rows[i].label, predictions[i].label);
        usual_answers_add(&state->usual, b.rows[i].label, predictions[i].label);
    }
    return true;
}

static void report_accuracy(const job *j)
{
    const predict_state *state = j->state;
    const tally t = state->tally;
    if (t.labelled > 0)
        note("accuracy %.4f (%zu of %zu)", tally_accuracy(t), t.correct, t.labelled);
    else if (state->labels)
        warning("%s: no row has a label, so there is no accuracy", input_name(&j->input));
    warn_of_label_order(t, &state->usual, j->models.victim, input_name(&j->input));
}

static bool run(const options *o, error *err)
{
    static const answerer how = {
        "classifying", 1024, open_classifier, answer, report_accuracy, .classifier = &flag_model,
    };
    predict_state state = {};
    const bool ok = answer_texts(o, &how, &state, err);
    label_map_close(state.labels);
    return ok;
}

const command predict_command = {
    .name = "predict",
    .summary = "classify texts",
    .operands = "[TEXT...]",
    .description = "Prints a classifier's label for each text, sentence pair or table row, with "
                   "its probability. With --label-column or --label-map it also reports the "
                   "accuracy.",
    .example = "--input reviews.csv --text-column review --label-column label",
    .groups = GROUPS(OWN_FLAGS(&flag_model, &flag_label, &flag_label_map), &input_flags,
                     &pair_flags, &output_flags, &runtime_flags),
    .aliases = (const flag_alias[]){{"victim", &flag_model}, {}},
    .run = run,
};
