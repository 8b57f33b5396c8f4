/* Getting a detector's scores, so that none comes from a detector that learned from that text. */
#include <stdio.h>

#include "base/each.h"
#include "cli/cluster/ranks.h"
#include "cli/eval/rounds.h"
#include "cli/flags.h"
#include "cli/lessons.h"
#include "cli/terminal.h"

static bool origin_is_in(const hearing *h, uint64_t origin, long fold)
{
    return fold == ANY_FOLD || (long)fold_by_origin(origin, h->seed) == fold;
}

bool pair_is_in(const hearing *h, const fooling_pair *pair, long log, long fold)
{
    return (log == ANY_LOG || (long)pair->log == log) && origin_is_in(h, pair->origin, fold);
}

bool teach_outside(hearing *h, const trial *t, long log, long fold, bool *taught, error *err)
{
    const eval_corpus *c = &h->corpus;
    const arena_mark mark = arena_here(&h->memory);
    fooling_pair *pairs = arena_alloc(&h->memory, c->pairs.count, sizeof *pairs, err);
    size_t count = 0;
    for (const fooling_pair *p = c->pairs.items; pairs && p < c->pairs.items + c->pairs.count; p++)
        if (pair_is_in(h, p, log, ANY_FOLD) && !origin_is_in(h, p->origin, fold))
            pairs[count++] = *p;
    *taught = count >= (t->choice.method->needs_attacks ? BUCKLER_FEWEST_ATTACKS : 1);
    const bool ok = pairs && (!*taught || teach_attacks(h->models.detector, c, pairs, count, err));
    arena_rewind(&h->memory, mark);
    return ok;
}

/* Returns the indexes of the chosen texts in that fold, in order; nullptr on failure. */
static size_t *texts_in(hearing *h, long fold, size_t *count, error *err)
{
    const eval_corpus *c = &h->corpus;
    size_t *indexes = arena_zalloc(&h->memory, c->chosen.texts.count, sizeof *indexes, err);
    if (!indexes)
        return nullptr;
    ARRAY_EACH (p, &c->pairs)
        indexes[p->original] = indexes[p->perturbed] = origin_is_in(h, p->origin, fold);
    for (size_t i = 0; i < c->clean.count; i++)
        indexes[c->clean.items[i]] =
            origin_is_in(h, text_set_origin(&c->chosen, c->clean.items[i]), fold);
    *count = 0;
    for (size_t i = 0; i < c->chosen.texts.count; i++)
        if (indexes[i])
            indexes[(*count)++] = i;
    return indexes;
}

/* Over a shard's part of the fold. */
static bool play_fold(hearing *h, long fold, shard part, scoring_round r, error *err)
{
    const arena_mark mark = arena_here(&h->memory);
    size_t total;
    const size_t *indexes = texts_in(h, fold, &total, err);
    if (!indexes)
        return false;
    const span own = shard_part(part, total);
    r.indexes = indexes + own.start;
    r.count = own.end - own.start;
    const bool ok = play_round(h, r, err);
    arena_rewind(&h->memory, mark);
    return ok;
}

bool score_fold(hearing *h, long fold, text_score *scores, double *seconds, error *err)
{
    return play_fold(h, fold, ONLY_SHARD, (scoring_round){.scores = scores, .seconds = seconds},
                     err);
}

static bool fill_cache(hearing *h, shard part, error *err)
{
    return play_fold(h, ANY_FOLD, part, (scoring_round){.seconds = &(double){}, .shared = true},
                     err);
}

/* The leader alone learns, from the answers that all ranks have first worked out. */
static bool cross_validate(hearing *h, trial *t, error *err)
{
    if (rank_count() > 1 && t->choice.method->needs_attacks && !fill_cache(h, ONLY_SHARD, err))
        return false;
    for (long fold = 0; fold < EVAL_FOLDS; fold++) {
        bool taught;
        if (!teach_outside(h, t, ANY_LOG, fold, &taught, err))
            return false;
        if (!taught) {
            warning("there are too few pairs for %s to learn from", t->choice.method->name);
            t->scores = nullptr;
            return true;
        }
        if (!score_fold(h, fold, t->scores, &t->seconds, err))
            return false;
    }
    return true;
}

/* A threshold that was calibrated on another kind of text is refused, as detect would refuse it. */
static bool check_threshold(hearing *h, error *err)
{
    batch b;
    buckler_error cause;
    return corpus_texts(&h->corpus, &(size_t){}, 1, &h->memory, &b, err) &&
           succeeded(
               buckler_detect_pairs(h->models.detector, b.texts, b.partners, 0, nullptr, &cause),
               &cause, err);
}

static bool studies_training_set(const hearing *h, const trial *t)
{
    const buckler_method *method = t->choice.method;
    return (method->needs_training || method->calibrates_itself) && !t->choice.options.guard &&
           option_given(h->options, &flag_training_set);
}

bool trial_prepare(hearing *h, const trial *t, error *err)
{
    return choose_detector(&h->models, t->choice.options, err) &&
           (!studies_training_set(h, t) || teach_training_set(h->options, &h->models, err));
}

bool trial_fill_cache(hearing *h, const trial *t, shard part, error *err)
{
    if (t->choice.method->calibrates_itself) {
        note("%s keeps nothing in the cache, so shards leave it to the last run",
             t->choice.method->name);
        return true;
    }
    return trial_prepare(h, t, err) && fill_cache(h, part, err);
}

bool trial_score(hearing *h, trial *t, error *err)
{
    if (!choose_detector(&h->models, t->choice.options, err))
        return false;
    const buckler_method *method = t->choice.method;
    const buckler_detector_info *info = buckler_detector_describe(h->models.detector);
    const bool guarded = t->choice.options.guard;
    snprintf(t->precision, sizeof t->precision, "%s", info->precision);
    snprintf(t->mlm_precision, sizeof t->mlm_precision, "%s", info->mlm_precision);
    t->learns = method->takes_attacks && !guarded;
    const bool studies = studies_training_set(h, t);
    t->threshold = info->has_threshold && (!studies || t->choice.options.has_threshold)
                       ? info->threshold
                   : method->needs_attacks ? 0.5
                                           : NAN;
    if (method->calibrates_itself && !studies && !info->has_threshold)
        warning("%s is much weaker uncalibrated: give it --guard, or --train", method->name);
    if (h->corpus.pairs.count == 0)
        return true;
    if ((studies && !teach_training_set(h->options, &h->models, err)) ||
        !(t->scores =
              arena_alloc(&h->memory, h->corpus.chosen.texts.count, sizeof *t->scores, err)))
        return false;
    return t->learns ? cross_validate(h, t, err)
                     : check_threshold(h, err) && play_fold(h, ANY_FOLD, ONLY_SHARD,
                                                            (scoring_round){.scores = t->scores,
                                                                            .seconds = &t->seconds,
                                                                            .shared = true},
                                                            err);
}
