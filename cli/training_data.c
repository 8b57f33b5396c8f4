#include "cli/training_data.h"

#include "cli/flags.h"
#include "cli/input.h"
#include "cli/terminal.h"
#include "io/cell.h"

static const flag flag_train = {
    .name = "train",
    .argument = "FILE",
    .help = "the texts to learn from, with their labels",
};
static const flag flag_test = {
    .name = "test",
    .argument = "FILE",
    .help = "texts to report the accuracy on. They decide nothing",
};
const flag_group training_data_flags = {
    "Input",
    FLAGS(&flag_train, &flag_test, &flag_format, &flag_header, &flag_no_header, &flag_text_column,
          &flag_label_column, &flag_limit),
};

static bool keep_row(training_file *f, table_row row, error *err)
{
    return (row.text.data = arena_copy(&f->memory, row.text, err)) &&
           (row.label.data = arena_copy(&f->memory, row.label, err)) &&
           array_push(&f->rows, row, err);
}

static bool file_read(training_file *f, const options *o, const char *path, size_t limit,
                      error *err)
{
    f->path = path;
    table *t;
    if (!open_table(o, path, &t, err))
        return false;
    bool ok = true;
    for (const table_row *row;
         ok && f->rows.count < limit && (ok = table_next(t, &row, err)) && row;)
        ok = keep_row(f, *row, err);
    table_close(t);
    return ok && (f->rows.count > 0 || FAIL(err, ERROR_INPUT, "%s holds no texts", path));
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

static bool file_examples(training_file *f, const class_set *classes, buckler_examples *out,
                          error *err)
{
    buckler_text *texts = arena_alloc(&f->memory, f->rows.count, sizeof *texts, err);
    int *labels = arena_alloc(&f->memory, f->rows.count, sizeof *labels, err);
    if (!texts || !labels)
        return false;
    *out = (buckler_examples){texts, labels, 0};
    for (size_t i = 0; i < f->rows.count; i++) {
        const table_row *row = &f->rows.items[i];
        if (classes && row->label.size == 0)
            continue;
        if ((labels[out->count] = classes ? classes_find(classes, row->label) : 0) < 0)
            return FAIL(err, ERROR_INPUT, "%s: row %zu: no training row has the label %s", f->path,
                        row->number, cell_quote(row->label).text);
        texts[out->count++] = (buckler_text){row->text.data, row->text.size};
    }
    if (out->count < f->rows.count)
        note("%s: left out %zu row%s without a label", f->path, f->rows.count - out->count,
             plural(f->rows.count - out->count));
    return true;
}

bool training_data_read(training_data *d, const options *o, buckler_training *job, error *err)
{
    if (!option_given(o, &flag_train))
        return FAIL(err, ERROR_USAGE, "expected --train FILE");
    if (!job->output)
        return FAIL(err, ERROR_USAGE, "expected --output FOLDER");
    const size_t limit = option_given(o, &flag_limit) ? option_integer(o, &flag_limit) : SIZE_MAX;
    const char *test_path = option_text(o, &flag_test);
    const class_set *classes = job->masked_lm ? NULL : &d->classes;
    if (!file_read(&d->training, o, option_text(o, &flag_train), limit, err) ||
        (test_path && !file_read(&d->test, o, test_path, SIZE_MAX, err)) ||
        (classes && !file_classes(&d->training, &d->classes, err)))
        return false;
    job->class_names = d->classes.names;
    job->classes = d->classes.found.count;
    return file_examples(&d->training, classes, &job->training, err) &&
           file_examples(&d->test, classes, &job->test, err);
}

void training_data_free(training_data *d)
{
    file_free(&d->training);
    file_free(&d->test);
    classes_free(&d->classes);
}
