#include <stdio.h>

#include "api/detector.h"
#include "calibrate/threshold.h"

typedef struct {
    const buckler_detector *detector;
    const str *texts;
    double *scores;
    size_t count, familiar;
} score_sheet;

/* A text without a word says nothing about false alarms, and one that it learned from flatters. */
static bool add_score(void *context, size_t index, const finding *f, error *)
{
    score_sheet *sheet = context;
    if (detector_learned_from(sheet->detector, sheet->texts[index]))
        sheet->familiar++;
    else if (f->checked_words > 0)
        sheet->scores[sheet->count++] = detector_score(sheet->detector, f);
    return true;
}

/* What it learns goes into the guard alone. */
static bool learn_and_score(score_sheet *sheet, text_list texts, const buckler_progress *progress,
                            guard_file *guard, error *err)
{
    for (size_t i = 0; i < texts.count; i++)
        sheet->scores[i] = NAN;
    watch w = watch_for(progress, "calibrating", texts.count);
    const syllabus s = {{texts.texts, nullptr, texts.count},
                        .partners = texts.partners,
                        sheet->scores,
                        watch_advance,
                        &w};
    const detector *core = &sheet->detector->core;
    const bool ok = watch_begin(&w, err) && core->method->study(core, &s, &guard->notes, err);
    if (!watch_end(&w, ok, err))
        return false;
    for (size_t i = 0; i < texts.count; i++)
        if (!isnan(sheet->scores[i]))
            sheet->scores[sheet->count++] = sheet->scores[i];
    return true;
}

static bool calibrate(buckler_detector *d, text_list texts, const buckler_progress *progress,
                      bool learns, guard_file *guard, arena *memory, error *err)
{
    score_sheet sheet = {d, texts.texts,
                         .scores = arena_alloc(memory, texts.count, sizeof(double), err)};
    if (!sheet.scores || !fpr_check(guard->asked_fpr, texts.count, err) ||
        !(learns ? learn_and_score(&sheet, texts, progress, guard, err)
                 : detector_examine(d, texts, progress, "calibrating", add_score, &sheet, err)))
        return false;
    const sorted_scores clean = scores_sort(sheet.scores, guard->texts = sheet.count);
    if (!threshold_for_fpr(clean, guard->asked_fpr, &guard->threshold, err))
        return sheet.familiar > 0 && FAIL_AT(err, "without the %zu texts that %s learned from",
                                             sheet.familiar, d->info.method);
    guard->measured_fpr = count_ratio(scores_below(clean, guard->threshold), clean.count);
    return true;
}

buckler_status buckler_calibrate_pairs(buckler_detector *d, const buckler_text *texts,
                                       buckler_partners partners, size_t count, double fpr,
                                       const char *path, const buckler_progress *progress,
                                       buckler_calibration *out, buckler_error *err)
{
    error cause;
    arena memory = {};
    guard_file guard = d->guard;
    const bool learns = path && d->kind->about.calibrates_itself;
    if (learns)
        guard.notes = (buffer){};
    guard.asked_fpr = fpr;
    snprintf(guard.fixed, sizeof guard.fixed, "%s", fixed_side(partners));
    text_list checked;
    const bool ok = detector_check_ready(d, &cause) &&
                    detector_check_partners(d, partners, &cause) &&
                    check_pairs(texts, partners, count, &memory, &checked, &cause) &&
                    calibrate(d, checked, progress, learns, &guard, &memory, &cause) &&
                    (!path || guard_save(&guard, path, &cause));
    *out = (buckler_calibration){guard.threshold, guard.measured_fpr, guard.texts};
    if (learns)
        array_free(&guard.notes);
    arena_free(&memory);
    return status_of(ok, &cause, err);
}

buckler_status buckler_calibrate(buckler_detector *d, const buckler_text *texts, size_t count,
                                 double fpr, const char *path, const buckler_progress *progress,
                                 buckler_calibration *out, buckler_error *err)
{
    return buckler_calibrate_pairs(d, texts, (buckler_partners){}, count, fpr, path, progress, out,
                                   err);
}
