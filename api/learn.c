/* What a detector learns before it has a threshold: from the training set, and from attacks. */
#include <math.h>

#include "api/detector.h"
#include "base/numbers.h"
#include "eval/protocol.h"

/* ---- Remembering which texts it has seen ---- */

static int compare_hashes(const void *left, const void *right)
{
    const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static bool remember(hash_array *seen, const str *texts, size_t count, error *err)
{
    seen->count = 0;
    for (size_t i = 0; i < count; i++)
        if (!array_push(seen, origin_of(texts[i]), err))
            return false;
    qsort(seen->items, seen->count, sizeof *seen->items, compare_hashes);
    return true;
}

static bool is_among(const hash_array *seen, uint64_t hash)
{
    return seen->count > 0 && bsearch(&hash, seen->items, seen->count, sizeof hash, compare_hashes);
}

bool detector_learned_from(const buckler_detector *d, str text)
{
    const uint64_t origin = origin_of(text);
    return is_among(&d->studied, origin) || is_among(&d->practised, origin);
}

/* ---- The training set ---- */

static bool study(buckler_detector *d, const buckler_lessons *l, arena *memory, error *err)
{
    const buckler_examples *rows = &l->training;
    const size_t labels = victim_label_count(d->core.victim);
    for (size_t i = 0; i < rows->count; i++)
        if (!rows->labels || rows->labels[i] < 0 || (size_t)rows->labels[i] >= labels)
            return FAIL(err, ERROR_INPUT, "training text %zu: expected a label from 0 to %zu",
                        i + 1, labels - 1);
    watch w = watch_for(&l->progress, "studying", rows->count);
    const syllabus s = {
        {checked_texts(rows->texts, rows->count, memory, err), rows->labels, rows->count},
        .vectors = l->vectors,
        .report = watch_advance,
        &w};
    if (!s.training.texts)
        return false;
    buffer notes = {};
    const bool studied = watch_begin(&w, err) && d->core.method->study(&d->core, &s, &notes, err);
    const bool ok = watch_end(&w, studied, err) && detector_recite(d, &notes, err);
    if (ok)
        buckler_detector_set_threshold(d, NAN);
    array_free(&notes);
    return ok && remember(&d->studied, s.training.texts, rows->count, err);
}

/* ---- Attacks ---- */

typedef struct {
    const buckler_detector *detector;
    float_array features; /* row after row */
    ARRAY(size_t) counts;
    size_t width;
} feature_rows;

static bool add_row(void *context, size_t, const finding *f, error *err)
{
    feature_rows *rows = context;
    if (!array_reserve(&rows->features, FEATURE_TABLE_MAX_WIDTH, err))
        return false;
    const size_t count =
        detector_features(rows->detector, f, rows->features.items + rows->features.count);
    rows->features.count += count;
    rows->width = max_size(rows->width, count);
    return array_push(&rows->counts, count, err);
}

/* The second half of the rows is adversarial. */
static bool tabulate(const feature_rows *rows, arena *memory, feature_table *t, error *err)
{
    const size_t count = rows->counts.count;
    float *values = arena_zalloc(memory, count, rows->width * sizeof *values, err);
    bool *adversarial = arena_alloc(memory, count, sizeof *adversarial, err);
    if (!values || !adversarial)
        return false;
    for (size_t i = 0, at = 0; i < count; at += rows->counts.items[i++]) {
        memcpy(values + i * rows->width, rows->features.items + at,
               rows->counts.items[i] * sizeof *values);
        adversarial[i] = i >= count / 2;
    }
    *t = (feature_table){values, adversarial, count, rows->width};
    return true;
}

static bool fit_table(const buckler_detector *d, const buckler_lessons *l, const feature_table *t,
                      float_array *model, error *err)
{
    watch w = watch_for(&l->progress, "fitting", t->rows);
    const bool trees = d->kind->learner == &forest_learner;
    const bool ok = watch_begin(&w, err) &&
                    (trees ? l->booster->fit : mlp_fit)(&d->runtime, t, d->core.seed, model, err);
    return watch_end(&w, ok, err);
}

static bool fit(buckler_detector *d, const buckler_lessons *l, text_list originals,
                text_list perturbed, arena *memory, error *err)
{
    if (d->kind->learner == &forest_learner && !l->booster)
        return FAIL(err, ERROR_USAGE, "%s needs a booster to grow its trees", d->info.method);
    if (l->attacks < BUCKLER_FEWEST_ATTACKS)
        return FAIL(err, ERROR_INPUT, "%s takes at least %d attacks to learn from, found %zu",
                    d->info.method, BUCKLER_FEWEST_ATTACKS, l->attacks);
    feature_rows rows = {.detector = d, .width = 1};
    feature_table table;
    float_array model = {};
    buffer learned = {};
    const bool ok =
        detector_examine(d, originals, &l->progress, "reading originals", add_row, &rows, err) &&
        detector_examine(d, perturbed, &l->progress, "reading attacks", add_row, &rows, err) &&
        tabulate(&rows, memory, &table, err) && fit_table(d, l, &table, &model, err) &&
        buffer_append(&learned, (str){(const char *)model.items, model.count * sizeof(float)}, err);
    if (ok) {
        array_free(&d->guard.learned);
        d->guard.learned = learned;
        buckler_detector_set_threshold(d, 0.5);
    }
    array_free(&model);
    array_free(&rows.features);
    array_free(&rows.counts);
    return ok;
}

static bool tune(buckler_detector *d, const buckler_lessons *l, text_list originals,
                 text_list perturbed, error *err)
{
    watch w = watch_for(&l->progress, "tuning", l->attacks);
    const bool ok = watch_begin(&w, err) && detector_check_ready(d, err) &&
                    d->core.method->tune(&d->core, originals, perturbed, &d->guard.notes, err);
    if (ok)
        buckler_detector_set_threshold(d, NAN);
    return watch_end(&w, ok, err);
}

static bool practise(buckler_detector *d, const buckler_lessons *l, arena *memory, error *err)
{
    text_list originals, perturbed;
    return detector_check_partners(d, l->original_partners, err) &&
           check_pairs(l->originals, l->original_partners, l->attacks, memory, &originals, err) &&
           check_pairs(l->perturbed, l->perturbed_partners, l->attacks, memory, &perturbed, err) &&
           (d->kind->learner ? fit(d, l, originals, perturbed, memory, err)
                             : tune(d, l, originals, perturbed, err)) &&
           remember(&d->practised, originals.texts, originals.count, err);
}

buckler_status buckler_detector_learn(buckler_detector *d, const buckler_lessons *l,
                                      buckler_error *err)
{
    error cause;
    arena memory = {};
    const buckler_method *about = &d->kind->about;
    const bool studies =
        (about->needs_training || about->calibrates_itself) && l->training.count > 0;
    const bool practises = about->takes_attacks && l->attacks > 0;
    const bool ok = (!studies || study(d, l, &memory, &cause)) &&
                    (!practises || practise(d, l, &memory, &cause));
    arena_free(&memory);
    return status_of(ok, &cause, err);
}
