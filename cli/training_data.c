#include "cli/training_data.h"

#include "cli/download.h"
#include "cli/flags.h"
#include "cli/input.h"
#include "cli/terminal.h"
#include "cli/training_table.h"
#include "io/cell.h"
#include "io/features.h"
#include "models/kinds.h"

#define DEFAULT_DATA_SET "ag_news"

static const flag flag_train = {
    .name = "train",
    .argument = "FILE",
    .help = "the texts or the table to learn from, with labels; for a Char-CNN, by default AG News",
};
static const flag flag_test = {
    .name = "test",
    .argument = "FILE",
    .help = "rows to report the accuracy on. They decide nothing",
};
static const flag flag_feature_columns = {
    .name = "feature-columns",
    .argument = "COLUMNS",
    .help = "of a table: names or numbers between commas, or " ALL_COLUMNS,
};
static const flag flag_ignore_columns = {
    .name = "ignore-columns",
    .argument = "COLUMNS",
    .help = "of a table: those that are not features",
};
static const flag flag_renaming = {
    .name = "label-map",
    .argument = "MAP",
    .help = "new names for labels, as in -1=0,2=good; rows mapped to none are left out",
};
const flag_group training_data_flags = {
    "Input",
    FLAGS(&flag_train, &flag_test, &flag_format, &flag_encoding, &flag_skip_lines, &flag_header,
          &flag_no_header, &flag_text_column, &flag_feature_columns, &flag_ignore_columns,
          &flag_label_column, &flag_renaming, &flag_limit),
};

static bool keep_row(training_file *f, table_row row, const options *o, error *err)
{
    return label_rename(option_text(o, &flag_renaming), &row.label, err) &&
           (row.text.data = arena_copy(&f->memory, row.text, err)) &&
           (row.label.data = arena_copy(&f->memory, row.label, err)) &&
           array_push(&f->rows, row, err);
}

static bool keep_columns(training_file *f, const table *t, error *err)
{
    const char *label = table_label_column(t);
    if (label && !(f->label_column = arena_copy(&f->memory, str_of(label), err)))
        return false;
    const column_names columns = table_feature_columns(t);
    const char **names = arena_alloc(&f->memory, columns.count, sizeof *names, err);
    f->columns = (column_names){names, columns.count};
    for (size_t i = 0; names && i < columns.count; i++)
        if (!(names[i] = arena_copy(&f->memory, str_of(columns.names[i]), err)))
            return false;
    return names;
}

static bool read_rows(training_file *f, const options *o, table_options reading, size_t limit,
                      error *err)
{
    table *t;
    if (!open_table(o, f->path, reading, &t, err))
        return false;
    note_guesses(t);
    bool ok = true;
    for (const table_row *row;
         ok && f->rows.count < limit && (ok = table_next(t, &row, err)) && row;)
        ok = keep_row(f, *row, o, err);
    ok = ok && keep_columns(f, t, err);
    table_close(t);
    return ok && (f->rows.count > 0 || FAIL(err, ERROR_INPUT, "%s holds no texts", f->path));
}

static void file_free(training_file *f)
{
    array_free(&f->rows);
    arena_free(&f->memory);
}

static bool file_classes(const training_file *f, class_set *classes, error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < f->rows.count; i++)
        ok = classes_add(classes, f->rows.items[i].label, f->rows.items[i].number, err);
    return (ok && classes_sort(classes, err)) || FAIL_AT(err, "%s", f->path);
}

static void drop_unlabelled(training_file *f)
{
    size_t kept = 0;
    for (size_t i = 0; i < f->rows.count; i++)
        if (f->rows.items[i].label.size > 0)
            f->rows.items[kept++] = f->rows.items[i];
    if (kept < f->rows.count)
        note("%s: left out %zu row%s without a label", f->path, f->rows.count - kept,
             plural(f->rows.count - kept));
    f->rows.count = kept;
}

/* Without `classes`, labels are ignored. */
static bool file_labels(training_file *f, const class_set *classes, error *err)
{
    if (classes)
        drop_unlabelled(f);
    if (!(f->labels = arena_zalloc(&f->memory, f->rows.count, sizeof *f->labels, err)))
        return false;
    for (size_t i = 0; classes && i < f->rows.count; i++) {
        const table_row *row = &f->rows.items[i];
        if ((f->labels[i] = classes_find(classes, row->label)) < 0)
            return FAIL(err, ERROR_INPUT, "%s: row %zu: no training row has the label %s", f->path,
                        row->number, cell_quote(row->label).text);
    }
    return true;
}

static bool file_examples(training_file *f, buckler_examples *out, error *err)
{
    buckler_text *texts = arena_alloc(&f->memory, f->rows.count, sizeof *texts, err);
    for (size_t i = 0; texts && i < f->rows.count; i++)
        texts[i] = (buckler_text){f->rows.items[i].text.data, f->rows.items[i].text.size};
    *out = (buckler_examples){texts, f->labels, f->rows.count};
    return texts;
}

static bool choose_paths(training_data *d, const options *o, buckler_training *job, error *err)
{
    d->training.path = option_text(o, &flag_train);
    d->test.path = option_text(o, &flag_test);
    if (d->training.path)
        return job->output || FAIL(err, ERROR_USAGE, "expected --output FOLDER");
    if (!charcnn_kind.is_preset(job->model) || job->masked_lm)
        return FAIL(err, ERROR_USAGE, "expected --train FILE");
    for (const flag *const *f = training_data_flags.flags; *f; f++)
        if (*f != &flag_limit && option_given(o, *f))
            return FAIL(err, ERROR_USAGE, "expected --train FILE with --%s", (*f)->name);

    data_set_paths paths;
    if (!find_data_set(DEFAULT_DATA_SET, &d->memory, &paths, err))
        return false;
    d->training.path = paths.train;
    d->test.path = paths.test;
    if (!job->output)
        job->output = "runs/" DEFAULT_DATA_SET;
    note("training on AG News, from %s", paths.train);
    return true;
}

/* A checkpoint of a table keeps its columns and their encoding; a new model gets *encoding here. */
static bool read_training(training_data *d, const options *o, const buckler_training *job,
                          table_encoding *encoding, error *err)
{
    if (!is_untrained(job->model) && !table_encoding_load(encoding, job->model, &d->memory, err))
        return false;
    const table_options reading = {
        .feature_columns = option_text(o, &flag_feature_columns),
        .ignored_columns = option_text(o, &flag_ignore_columns),
        .may_hold_features = !job->masked_lm,
        .model_columns = encoding->names,
        .model_label = encoding->label,
    };
    const bool is_new = encoding->names.count == 0;
    if ((reading.feature_columns || reading.ignored_columns) && (job->masked_lm || !is_new))
        return FAIL(err, ERROR_USAGE,
                    "--feature-columns and --ignore-columns are for a new classifier, not for %s",
                    job->model);
    training_file *f = &d->training;
    const size_t limit = option_integer(o, &flag_limit) ?: SIZE_MAX;
    if (!read_rows(f, o, reading, limit, err))
        return false;
    if (job->masked_lm)
        return file_labels(f, nullptr, err);
    return file_classes(f, &d->classes, err) && file_labels(f, &d->classes, err) &&
           (f->columns.count == 0 || !is_new ||
            (drop_giveaways(f, reading.feature_columns, err) && fit_encoding(f, encoding, err)));
}

bool training_data_read(training_data *d, const options *o, buckler_training *job, error *err)
{
    table_encoding encoding = {};
    if (!choose_paths(d, o, job, err) || !read_training(d, o, job, &encoding, err) ||
        !check_cells(&d->training, &encoding, err))
        return false;
    job->label_column = d->training.label_column;
    const table_options reading = {.model_columns = encoding.names,
                                   .model_label = job->label_column};
    if ((d->test.path && !read_rows(&d->test, o, reading, SIZE_MAX, err)) ||
        !file_labels(&d->test, job->masked_lm ? nullptr : &d->classes, err) ||
        !check_cells(&d->test, &encoding, err))
        return false;
    job->class_names = d->classes.names;
    job->classes = d->classes.found.count;
    job->columns = encoding.names.names;
    job->column_count = encoding.names.count;
    return file_examples(&d->training, &job->training, err) &&
           file_examples(&d->test, &job->test, err);
}

void training_data_free(training_data *d)
{
    file_free(&d->training);
    file_free(&d->test);
    classes_free(&d->classes);
    arena_free(&d->memory);
}
