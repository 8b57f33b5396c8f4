#include "cli/training_data.h"

#include "cli/input.h"
#include "cli/terminal.h"
#include "io/cell.h"

static bool keep_row(training_file *f, table_row row, error *err)
{
    return (row.text.data = arena_copy(&f->memory, row.text, err)) &&
           (row.label.data = arena_copy(&f->memory, row.label, err)) &&
           array_push(&f->rows, row, err);
}

bool training_file_read(training_file *f, const options *o, const char *path, size_t limit,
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

void training_file_free(training_file *f)
{
    array_free(&f->rows);
    arena_free(&f->memory);
}

bool training_file_classes(const training_file *f, class_set *classes, error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < f->rows.count; i++)
        ok = classes_add(classes, f->rows.items[i].label, f->rows.items[i].number, err);
    return (ok && classes_sort(classes, err)) || FAIL_AT(err, "%s", f->path);
}

bool training_file_examples(training_file *f, const class_set *classes, buckler_examples *out,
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
