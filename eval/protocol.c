#include "eval/protocol.h"

#include <stdlib.h>
#include <xxhash.h>

#include "base/arena.h"
#include "base/each.h"
#include "base/random.h"
#include "io/cell.h"

enum { NO_FOLD = EVAL_FOLDS };

typedef enum { OF_AUROC, OF_ACCURACY, CREDIT_KINDS } credit_kind;

typedef struct {
    uint64_t key; /* the origin, scrambled by the seed */
    size_t fold;
    double original, perturbed;
    bool repairable;
    double credit[CREDIT_KINDS]; /* its part in a figure: the mean over the pairs is that figure */
} dealt_pair;

typedef struct {
    dealt_pair *pairs; /* by key */
    size_t count, origins;
    double *clean_room, *adversarial_room;
    sorted_scores clean, adversarial; /* of the pairs last gathered */
} deck;

uint64_t origin_of(str original)
{
    const str text = cell_trim(original);
    return XXH3_64bits(text.data, text.size);
}

/* One to one for each seed. */
static uint64_t scramble(uint64_t origin, uint64_t seed)
{
    return rng_next(&(rng){origin ^ rng_next(&(rng){seed})});
}

size_t fold_by_origin(uint64_t origin, uint64_t seed)
{
    return scramble(origin, seed) % EVAL_FOLDS;
}

static int compare_keys(const void *left, const void *right)
{
    const dealt_pair *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

/* Scores break ties, so that sums round alike in whatever order the sample came. */
static int compare_pairs(const void *left, const void *right)
{
    const dealt_pair *a = left, *b = right;
    if (a->key != b->key)
        return compare_keys(a, b);
    if (a->original != b->original)
        return a->original > b->original ? 1 : -1;
    return (a->perturbed > b->perturbed) - (a->perturbed < b->perturbed);
}

static bool ends_origin(const deck *d, size_t i)
{
    return i + 1 == d->count || d->pairs[i + 1].key != d->pairs[i].key;
}

/* Shuffles the origins, and hands them to the folds in turn. */
static void deal(deck *d, const scored_pair *pairs, uint64_t seed)
{
    for (size_t i = 0; i < d->count; i++)
        d->pairs[i] =
            (dealt_pair){scramble(pairs[i].origin, seed), .original = pairs[i].original,
                         .perturbed = pairs[i].perturbed, .repairable = pairs[i].repairable};
    qsort(d->pairs, d->count, sizeof *d->pairs, compare_pairs);
    for (size_t i = 0; i < d->count; i++) {
        d->pairs[i].fold = d->origins % EVAL_FOLDS;
        d->origins += ends_origin(d, i);
    }
}

/* A text that no pair shares took no part in any threshold, so any fold will do. */
static size_t fold_of(const deck *d, uint64_t key)
{
    const dealt_pair *pair =
        bsearch(&(dealt_pair){.key = key}, d->pairs, d->count, sizeof *d->pairs, compare_keys);
    return pair ? pair->fold : key % EVAL_FOLDS;
}

static void gather_all_but(deck *d, size_t fold)
{
    size_t count = 0;
    FOR_EACH (pair, d->pairs, d->count) {
        if (pair->fold == fold)
            continue;
        d->clean_room[count] = pair->original;
        d->adversarial_room[count++] = pair->perturbed;
    }
    d->clean = scores_sort(d->clean_room, count);
    d->adversarial = scores_sort(d->adversarial_room, count);
}

/* Origins are independent, and the pairs of one are not: their deviations add up first. */
static double variance_of_mean(const deck *d, credit_kind kind, double mean)
{
    double squares = 0, deviation = 0;
    for (size_t i = 0; i < d->count; i++) {
        deviation += (d->pairs[i].credit[kind] - mean) / (double)d->count;
        if (ends_origin(d, i)) {
            squares += deviation * deviation;
            deviation = 0;
        }
    }
    return squares * count_ratio(d->origins, d->origins - 1);
}

static interval interval_from_credits(const deck *d, credit_kind kind, double mean)
{
    return interval_95(mean, variance_of_mean(d, kind, mean), d->origins);
}

/* Copies of one original are no further evidence about a rare false alarm. */
static double supported_detection_rate(const deck *d, double fpr)
{
    error too_few;
    return fpr_check(fpr, d->origins, &too_few) ? detection_rate(d->clean, d->adversarial, fpr)
                                                : NAN;
}

static void measure_ranking(deck *d, evaluation *out)
{
    out->auroc = auroc(d->clean, d->adversarial);
    /* DeLong's placement values of the pair's two texts. */
    FOR_EACH (pair, d->pairs, d->count)
        pair->credit[OF_AUROC] = share_below(d->adversarial, pair->original) +
                                 (1 - share_below(d->clean, pair->perturbed)) - out->auroc;
    out->auroc_interval = interval_from_credits(d, OF_AUROC, out->auroc);
    out->tpr_at_1_fpr = supported_detection_rate(d, 0.01);
    out->tpr_at_5_fpr = supported_detection_rate(d, 0.05);
}

static double best_merit(const deck *d, double (*merit)(confusion), double *threshold)
{
    *threshold = best_threshold(d->clean, d->adversarial, merit);
    return merit(confusion_at(d->clean, d->adversarial, *threshold));
}

static void measure_held_out(deck *d, const eval_sample *sample, uint64_t seed, evaluation *out)
{
    double thresholds[EVAL_FOLDS];
    for (size_t fold = 0; fold < EVAL_FOLDS; fold++) {
        gather_all_but(d, fold);
        thresholds[fold] =
            sample->threshold ?: best_threshold(d->clean, d->adversarial, confusion_accuracy);
    }

    size_t caught = 0, passed = 0, repaired = 0;
    FOR_EACH (pair, d->pairs, d->count) {
        const bool is_caught = pair->perturbed < thresholds[pair->fold];
        const bool passes = pair->original >= thresholds[pair->fold];
        caught += is_caught;
        passed += passes;
        repaired += is_caught && pair->repairable;
        pair->credit[OF_ACCURACY] = (is_caught + passes) / 2.0;
    }
    const confusion total = {caught, d->count - caught, d->count - passed, passed};
    out->held_out.accuracy = confusion_accuracy(total);
    out->held_out.f1 = confusion_f1(total);
    out->held_out.repair_accuracy = count_ratio(repaired, d->count);
    out->held_out.accuracy_interval = interval_from_credits(d, OF_ACCURACY, out->held_out.accuracy);

    size_t flagged = 0;
    for (size_t i = 0; i < sample->clean_count; i++) {
        const scored_text text = sample->clean[i];
        flagged += text.score < thresholds[fold_of(d, scramble(text.origin, seed))];
    }
    out->held_out.clean_fpr = count_ratio(flagged, sample->clean_count);
    out->held_out.clean_fpr_interval = interval_95(out->held_out.clean_fpr, 0, sample->clean_count);
}

/* The deck is in `memory`. */
static bool measure(deck *d, const eval_sample *sample, uint64_t seed, arena *memory,
                    evaluation *out, error *err)
{
    *out = (evaluation){.held_out = {NAN, NAN, {NAN, NAN}, NAN, {NAN, NAN}, NAN}};
    *d = (deck){.count = sample->pair_count};
    if (!(d->pairs = arena_alloc(memory, d->count, sizeof *d->pairs, err)) ||
        !(d->clean_room = arena_alloc(memory, d->count, sizeof(double), err)) ||
        !(d->adversarial_room = arena_alloc(memory, d->count, sizeof(double), err)))
        return false;
    deal(d, sample->pairs, seed);
    out->origins = d->origins;
    gather_all_but(d, NO_FOLD);
    measure_ranking(d, out);
    out->in_sample.accuracy = best_merit(d, confusion_accuracy, &out->in_sample.accuracy_threshold);
    out->in_sample.f1 = best_merit(d, confusion_f1, &out->in_sample.f1_threshold);
    if (d->origins >= EVAL_FOLDS)
        measure_held_out(d, sample, seed, out);
    return true;
}

bool evaluate(const eval_sample *sample, uint64_t seed, evaluation *out, error *err)
{
    arena memory = {};
    const bool ok = measure(&(deck){}, sample, seed, &memory, out, err);
    arena_free(&memory);
    return ok;
}

/* Both decks have an origin's pairs in the same places, and only their sum matters. */
static difference subtract(deck *d, const deck *other, credit_kind kind, double value)
{
    if (d->origins < LEAST_ORIGINS_TO_COMPARE)
        return (difference){NAN, NAN};
    for (size_t i = 0; i < d->count; i++)
        d->pairs[i].credit[kind] -= other->pairs[i].credit[kind];
    return (difference){value, sqrt(variance_of_mean(d, kind, value))};
}

bool evaluate_lead(const eval_sample *first, const eval_sample *second, uint64_t seed, lead *out,
                   error *err)
{
    arena memory = {};
    deck a, b;
    evaluation of_a, of_b;
    const bool ok = measure(&a, first, seed, &memory, &of_a, err) &&
                    measure(&b, second, seed, &memory, &of_b, err);
    if (ok)
        *out =
            (lead){subtract(&a, &b, OF_AUROC, of_a.auroc - of_b.auroc),
                   subtract(&a, &b, OF_ACCURACY, of_a.held_out.accuracy - of_b.held_out.accuracy)};
    arena_free(&memory);
    return ok;
}
