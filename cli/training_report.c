#include "cli/training_report.h"

#include <math.h>
#include <unistd.h>

#include "base/numbers.h"
#include "io/file.h"

bool check_training_report(const options *o, const buckler_training *job, error *err)
{
    if (!report_is_wanted(o))
        return true;
    const bool existed = is_folder(job->output);
    const bool ok = make_folders(job->output, err) && report_check_destination(o, err);
    if (!existed)
        rmdir(job->output);
    return ok;
}

typedef struct {
    const char *name, *head;
    size_t offset; /* of a double in buckler_epoch */
} measure;

/* Losses, and then accuracies. Validation comes first, and so has one colour in both charts. */
enum { LOSSES = 2, MEASURES = 5 };
static const measure measures[MEASURES] = {
    {"validation", "Validation loss", offsetof(buckler_epoch, validation_loss)},
    {"training", "Training loss", offsetof(buckler_epoch, loss)},
    {"validation", "Validation accuracy", offsetof(buckler_epoch, validation_accuracy)},
    {"test", "Test accuracy", offsetof(buckler_epoch, test_accuracy)},
    {"validation, under attack", "Under attack",
     offsetof(buckler_epoch, validation_robust_accuracy)},
};

/* It has no points if no epoch had rows to measure it on. */
static chart_series curve_of(report *r, measure m, const buckler_epoch *epochs, size_t count)
{
    chart_point *points = arena_zalloc(&r->memory, count, sizeof *points, &r->text.failure);
    bool measured = false;
    for (size_t i = 0; points && i < count; i++) {
        points[i].x = (double)epochs[i].epoch;
        memcpy(&points[i].y, (const char *)&epochs[i] + m.offset, sizeof points[i].y);
        measured |= !isnan(points[i].y);
    }
    return (chart_series){m.name, points, measured ? count : 0};
}

static void tabulate(report *r, const chart_series *curves, const buckler_epoch *epochs,
                     size_t count, size_t best, bool attacks_texts)
{
    const char *heads = "Epoch";
    for (size_t m = 0; m < MEASURES; m++)
        if (curves[m].count > 0)
            heads = report_format(r, "%s|%s", heads, measures[m].head);
    report_table_begin(r,
                       report_format(r, "%s%s|Samples/s|", heads, attacks_texts ? "|Fooled" : ""));
    for (size_t i = 0; i < count; i++) {
        const buckler_epoch *e = &epochs[i];
        report_cell(r, "%zu", e->epoch);
        for (size_t m = 0; m < MEASURES; m++)
            if (curves[m].count > 0)
                report_figure(r, 4, curves[m].points[i].y);
        if (attacks_texts)
            report_cell(r, "%zu of %zu", e->attacks_succeeded, e->attacked);
        report_figure(r, 1, e->samples_per_second);
        report_cell(r, "%s%s%s", e->epoch == best ? "kept" : "",
                    e->epoch == best && e->stuck ? ", " : "", e->stuck ? "at chance" : "");
    }
    report_table_end(r);
}

bool write_training_report(const options *o, const buckler_training *job,
                           const buckler_epoch *epochs, size_t count, error *err)
{
    if (!report_is_wanted(o))
        return true;
    size_t best = 0;
    for (size_t i = 0; i < count; i++)
        best = epochs[i].kept ? epochs[i].epoch : best;
    const char *attack = job->text_attack.recipe ?: job->adversarial.recipe;

    report r;
    report_begin(&r, o, "Training");
    report_paragraph(&r, "%s, trained with the loss %s%s%s. The model of epoch %zu is in %s.",
                     job->model, job->loss, attack ? ", against " : "", attack ?: "", best,
                     job->output);
    report_paragraph(&r, "Rows: %zu for training and validation, and %zu for the test.",
                     job->training.count, job->test.count);
    chart_series curves[MEASURES];
    for (size_t m = 0; m < MEASURES; m++)
        curves[m] = curve_of(&r, measures[m], epochs, count);
    report_heading(&r, "Learning curves");
    report_lines(&r, (chart_frame){"loss", "Loss", "epoch", .y_label = "mean loss"}, curves,
                 LOSSES);
    report_lines(
        &r,
        (chart_frame){"accuracy", "Accuracy", "epoch",
                      .y_label = job->masked_lm ? "share of masked tokens" : "share of rows"},
        curves + LOSSES, MEASURES - LOSSES);
    report_heading(&r, "Epochs");
    tabulate(&r, curves, epochs, count, best, job->text_attack.recipe);
    const bool ok = report_save(&r, err);
    report_free(&r);
    return ok;
}
