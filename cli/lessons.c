#include "cli/lessons.h"

#include "base/numbers.h"
#include "cli/flags.h"
#include "cli/input.h"
#include "cli/progress.h"
#include "cli/terminal.h"

const flag flag_training_set = {
    .name = "train",
    .argument = "FILE",
    .help = "the victim's labelled training set, for fgws and rde, and in eval for fast",
};
const flag flag_word_vectors = {
    .name = "vectors",
    .argument = "FILE",
    .help = "GloVe's, for fgws's neighbours",
};

bool check_training_set(const options *o, const buckler_method *method, error *err)
{
    return !method->needs_training || option_given(o, &flag_training_set) ||
           option_given(o, &flag_guard) ||
           FAIL(err, ERROR_USAGE, "%s learns from the victim's training set: add --train FILE",
                method->name);
}

static bool give(buckler_detector *d, buckler_lessons lessons, error *err)
{
    progress texts = progress_start("texts");
    lessons.progress = progress_callback(&texts);
    lessons.booster = buckler_xgboost();
    buckler_error cause;
    const buckler_status status = buckler_detector_learn(d, &lessons, &cause);
    status_clear();
    return succeeded(status, &cause, err);
}

typedef struct {
    ARRAY(buckler_text) texts;
    ARRAY(int) labels;
    arena memory;
} labelled_rows;

static bool read_labelled(table *t, const label_map *names, labelled_rows *rows, error *err)
{
    for (const table_row *row; table_next(t, &row, err);) {
        if (!row)
            return rows->texts.count > 0 ||
                   FAIL(err, ERROR_INPUT, "%s holds no labelled texts", table_name(t));
        int label;
        if (!label_map_class(names, row->label, &label, err))
            return FAIL_AT(err, "%s: row %zu", table_name(t), row->number);
        if (label == LABEL_NONE)
            continue;
        const buckler_text text = {arena_copy(&rows->memory, row->text, err), row->text.size};
        if (!text.data || !array_push(&rows->texts, text, err) ||
            !array_push(&rows->labels, label, err))
            return false;
    }
    return false;
}

/* The layout's flags are for --input. They count here too, unless this file needs none. */
static bool open_training_set(const options *o, table **out, error *err)
{
    const char *path = option_text(o, &flag_training_set);
    const table_options plain = {.form.encoding = form_of_files(o).encoding};
    const bool opened = table_open(path, &plain, out, err);
    if (!opened && err->kind == ERROR_MEMORY)
        return false;
    if (!opened || (!table_has_labels(*out) && option_given(o, &flag_label_column))) {
        table_close(*out);
        *out = nullptr;
        if (!open_table(o, path, (table_options){}, out, err))
            return false;
    }
    note_guesses(*out);
    return true;
}

/* On rows from all over the file, which may be sorted. */
static bool check_label_order(buckler_victim *victim, const labelled_rows *rows, const char *name,
                              error *err)
{
    enum { MOST_CHECKED = 64 };
    const size_t count = min_size(MOST_CHECKED, rows->texts.count);
    buckler_text texts[MOST_CHECKED] = {};
    buckler_prediction answers[MOST_CHECKED];
    for (size_t i = 0; i < count; i++)
        texts[i] = rows->texts.items[i * rows->texts.count / count];
    buckler_error cause;
    if (!succeeded(buckler_predict(victim, texts, count, answers, nullptr, nullptr, &cause), &cause,
                   err))
        return false;
    tally right = {};
    usual_answers usual = {};
    for (size_t i = 0; i < count; i++) {
        const int truth = rows->labels.items[i * rows->texts.count / count];
        tally_add(&right, truth, answers[i].label);
        usual_answers_add(&usual, truth, answers[i].label);
    }
    warn_of_label_order(right, &usual, victim, name);
    return true;
}

bool teach_training_set(const options *o, const models *m, error *err)
{
    table *t = nullptr;
    label_map *names = nullptr;
    labelled_rows rows = {};
    const bool ok =
        open_label_map(o, m->victim, &names, err) && open_training_set(o, &t, err) &&
        read_labelled(t, names, &rows, err) &&
        check_label_order(m->victim, &rows, table_name(t), err) &&
        give(m->detector,
             (buckler_lessons){.training = {rows.texts.items, rows.labels.items, rows.texts.count},
                               .vectors = option_text(o, &flag_word_vectors)},
             err);
    table_close(t);
    label_map_close(names);
    array_free(&rows.texts);
    array_free(&rows.labels);
    arena_free(&rows.memory);
    return ok;
}

bool teach_attacks(buckler_detector *d, const eval_corpus *c, const fooling_pair *pairs,
                   size_t count, error *err)
{
    arena memory = {};
    size_t *indexes = arena_alloc(&memory, count, 2 * sizeof *indexes, err);
    for (size_t i = 0; indexes && i < count; i++) {
        indexes[i] = pairs[i].original;
        indexes[count + i] = pairs[i].perturbed;
    }
    batch before, after;
    const bool ok = indexes && corpus_texts(c, indexes, count, &memory, &before, err) &&
                    corpus_texts(c, indexes + count, count, &memory, &after, err) &&
                    give(d,
                         (buckler_lessons){.originals = before.texts,
                                           .perturbed = after.texts,
                                           .original_partners = before.partners,
                                           .perturbed_partners = after.partners,
                                           .attacks = count},
                         err);
    arena_free(&memory);
    return ok;
}
