#include <stdio.h>

#include "api/handles.h"
#include "base/numbers.h"
#include "calibrate/threshold.h"

enum { TEXTS_PER_REPORT = 8 };

static bool report(const buckler_progress *progress, size_t done, size_t total, error *err)
{
    return !progress || progress->report(progress->context, "calibrating", done, total) ||
           FAIL(err, ERROR_CANCELLED, "calibration was cancelled");
}

/* Texts without a word say nothing about false alarms, and are left out. */
static bool score_texts(const mlmd *detector, text_list texts, const buckler_progress *progress,
                        double *scores, size_t *scored, error *err)
{
    const size_t count = texts.count;
    for (size_t first = 0; first < count; first += TEXTS_PER_REPORT) {
        mlmd_result results[TEXTS_PER_REPORT];
        const size_t size = min_size(TEXTS_PER_REPORT, count - first);
        if (!report(progress, first, count, err) ||
            !mlmd_score(detector, text_list_slice(texts, first, first + size), results, err))
            return false;
        for (size_t i = 0; i < size; i++) {
            if (results[i].checked_words > 0)
                scores[(*scored)++] = results[i].score;
            free(results[i].suspects);
        }
    }
    return report(progress, count, count, err);
}

static bool calibrate(const mlmd *detector, text_list texts, const buckler_progress *progress,
                      guard_file *guard, arena *memory, error *err)
{
    double *scores = arena_alloc(memory, texts.count, sizeof *scores, err);
    if (!scores || !fpr_check(guard->asked_fpr, texts.count, err) ||
        !score_texts(detector, texts, progress, scores, &guard->texts, err))
        return false;
    const sorted_scores clean = scores_sort(scores, guard->texts);
    if (!threshold_for_fpr(clean, guard->asked_fpr, &guard->threshold, err))
        return false;
    guard->measured_fpr = count_ratio(scores_below(clean, guard->threshold), clean.count);
    return true;
}

buckler_status buckler_calibrate_pairs(buckler_detector *detector, const buckler_text *texts,
                                       buckler_partners partners, size_t count, double fpr,
                                       const char *path, const buckler_progress *progress,
                                       buckler_calibration *out, buckler_error *err)
{
    error cause;
    arena memory = {0};
    guard_file guard = detector->guard;
    guard.asked_fpr = fpr;
    snprintf(guard.fixed, sizeof guard.fixed, "%s", fixed_side(partners));
    text_list checked;
    const bool ok = check_pairs(texts, partners, count, &memory, &checked, &cause) &&
                    calibrate(&detector->mlmd, checked, progress, &guard, &memory, &cause) &&
                    (!path || guard_save(&guard, path, &cause));
    *out = (buckler_calibration){guard.threshold, guard.measured_fpr, guard.texts};
    arena_free(&memory);
    return status_of(ok, &cause, err);
}

buckler_status buckler_calibrate(buckler_detector *detector, const buckler_text *texts,
                                 size_t count, double fpr, const char *path,
                                 const buckler_progress *progress, buckler_calibration *out,
                                 buckler_error *err)
{
    return buckler_calibrate_pairs(detector, texts, (buckler_partners){0}, count, fpr, path,
                                   progress, out, err);
}
