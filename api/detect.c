#include <stddef.h>

#include "api/detector.h"
#include "base/clock.h"
#include "base/numbers.h"

static_assert(sizeof(buckler_span) == sizeof(span) &&
                  offsetof(buckler_span, end) == offsetof(span, end),
              "suspects are copied as they are");

/* ---- Checks ---- */

static const char *describe_side(const char *fixed)
{
    return !*fixed                       ? "single texts"
           : strcmp(fixed, "first") == 0 ? "pairs with the first text fixed"
                                         : "pairs with the second text fixed";
}

bool detector_check_partners(const buckler_detector *d, buckler_partners partners, error *err)
{
    return !partners.texts || !(d->core.method->needs & NEEDS_INSIDES) ||
           FAIL(err, ERROR_UNSUPPORTED, "%s reads no sentence pairs", d->info.method);
}

bool detector_check_side(const buckler_detector *d, buckler_partners partners, error *err)
{
    if (!detector_check_partners(d, partners, err))
        return false;
    return !d->calibrated || strcmp(d->guard.fixed, fixed_side(partners)) == 0 ||
           FAIL(err, ERROR_USAGE,
                "the threshold was calibrated on %s, not on %s: calibrate on those, or give "
                "--threshold",
                describe_side(d->guard.fixed), describe_side(fixed_side(partners)));
}

bool detector_check_ready(const buckler_detector *d, error *err)
{
    const bool unstudied = d->kind->about.needs_training && d->guard.notes.count == 0;
    return !(unstudied || (d->kind->learner && d->guard.learned.count == 0)) ||
           FAIL(err, ERROR_USAGE, "%s must first learn from %s, and --guard then takes its file",
                d->info.method,
                unstudied ? "the victim's training set: calibrate it with --train"
                          : "attacks: calibrate it with --attacks");
}

/* ---- Scoring ---- */

typedef struct {
    finding_taker *take;
    void *context;
    watch watch;
} watched_taker;

static bool take_and_report(void *context, size_t index, const finding *f, error *err)
{
    watched_taker *w = context;
    w->watch.done++;
    return w->take(w->context, index, f, err) && carry_on(err);
}

bool detector_examine(buckler_detector *d, text_list texts, const buckler_progress *progress,
                      const char *what, finding_taker *take, void *context, error *err)
{
    watched_taker watched = {take, context, watch_for(progress, what, texts.count)};
    inquiry q = {.d = &d->core};
    const double started = clock_processor_seconds();
    const bool ok =
        watch_begin(&watched.watch, err) && examine_each(&q, texts, take_and_report, &watched, err);
    d->microseconds += (uint64_t)(1e6 * (clock_processor_seconds() - started + q.recalled_seconds));
    arena_free(&q.memory);
    return watch_end(&watched.watch, ok, err);
}

double buckler_detector_seconds(const buckler_detector *d)
{
    return (double)d->microseconds / 1e6;
}

static int compare_floats(const void *left, const void *right)
{
    const float a = *(const float *)left, b = *(const float *)right;
    return (a > b) - (a < b);
}

size_t detector_features(const buckler_detector *d, const finding *f,
                         float out[FEATURE_TABLE_MAX_WIDTH])
{
    const size_t count = min_size(f->feature_count, FEATURE_TABLE_MAX_WIDTH);
    memcpy(out, f->features, count * sizeof *out);
    if (d->kind->sorted)
        qsort(out, count, sizeof *out, compare_floats);
    return count;
}

double detector_score(const buckler_detector *d, const finding *f)
{
    if (!d->kind->learner || f->checked_words == 0)
        return f->score;
    float features[FEATURE_TABLE_MAX_WIDTH];
    const size_t count = detector_features(d, f, features);
    return 1 - d->kind->learner->chance((const float *)d->guard.learned.items, features, count);
}

/* ---- Judging ---- */

typedef struct {
    const buckler_detector *detector;
    buckler_verdict *verdicts;
    size_t count;
} docket;

static buckler_decision decide(const buckler_detector_info *info, double score, const finding *f)
{
    if (info->has_threshold && score < info->threshold)
        return BUCKLER_ADVERSARIAL;
    return info->has_threshold && !f->mostly_unchecked ? BUCKLER_CLEAN : BUCKLER_UNDECIDED;
}

static bool judge(void *context, size_t index, const finding *f, error *err)
{
    docket *all = context;
    const size_t bytes = f->suspect_count * sizeof *f->suspects;
    buckler_span *suspects = bytes > 0 ? malloc(bytes) : nullptr;
    if (bytes > 0 && !suspects)
        return FAIL_MEMORY(err);
    const double score = detector_score(all->detector, f);
    const buckler_decision decision = decide(&all->detector->info, score, f);
    all->verdicts[index] = (buckler_verdict){
        .score = score,
        .decision = decision,
        .label = f->label,
        .repaired_label = decision == BUCKLER_ADVERSARIAL ? f->rival_label
                          : decision == BUCKLER_CLEAN     ? f->label
                                                          : -1,
        .truncated = f->truncated,
        .checked_words = f->checked_words,
        .unchecked_words = f->unchecked_words,
        .suspects = suspects ? memcpy(suspects, f->suspects, bytes) : nullptr,
        .suspect_count = f->suspect_count,
    };
    all->count++;
    return true;
}

buckler_status buckler_detect_watched(buckler_detector *d, const buckler_text *texts,
                                      buckler_partners partners, size_t count,
                                      const buckler_progress *progress, buckler_verdict *verdicts,
                                      buckler_error *err)
{
    error cause;
    arena memory = {};
    text_list checked;
    docket all = {d, verdicts, 0};
    const bool ok = detector_check_side(d, partners, &cause) && detector_check_ready(d, &cause) &&
                    check_pairs(texts, partners, count, &memory, &checked, &cause) &&
                    detector_examine(d, checked, progress, "detecting", judge, &all, &cause);
    if (!ok)
        buckler_verdicts_release(verdicts, all.count);
    arena_free(&memory);
    return status_of(ok, &cause, err);
}

buckler_status buckler_detect_pairs(buckler_detector *d, const buckler_text *texts,
                                    buckler_partners partners, size_t count,
                                    buckler_verdict *verdicts, buckler_error *err)
{
    return buckler_detect_watched(d, texts, partners, count, nullptr, verdicts, err);
}

buckler_status buckler_detect(buckler_detector *d, const buckler_text *texts, size_t count,
                              buckler_verdict *verdicts, buckler_error *err)
{
    return buckler_detect_pairs(d, texts, (buckler_partners){}, count, verdicts, err);
}

void buckler_verdicts_release(buckler_verdict *verdicts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        free(verdicts[i].suspects);
        verdicts[i].suspects = nullptr;
        verdicts[i].suspect_count = 0;
    }
}
