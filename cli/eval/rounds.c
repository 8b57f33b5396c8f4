#include "cli/eval/rounds.h"

#include "api/cache.h"
#include "base/parcel.h"
#include "cli/cluster/dealer.h"
#include "cli/progress.h"

enum { LARGEST_BATCH = 256 };

typedef struct {
    hearing *hearing;
    scoring_round round;
    size_t dealt, done;
    progress progress;
} game;

typedef struct {
    size_t first;          /* among the round's indexes */
    uint32_t judged, away; /* it wants scores; it goes to a rank with another cache */
} order;

static bool next_texts(void *context, task_request wanted, buffer *task, error *err)
{
    game *g = context;
    hearing *h = g->hearing;
    const size_t count = task_size(wanted, g->round.count - g->dealt);
    if (count == 0)
        return true;
    const order o = {g->dealt, g->round.scores != nullptr, wanted.rank > 0};
    g->dealt += count;
    const arena_mark mark = arena_here(&h->memory);
    batch b;
    const bool ok =
        corpus_texts(&h->corpus, g->round.indexes + o.first, count, &h->memory, &b, err) &&
        PARCEL_PUT(task, o, err) && batch_put(task, b, err) &&
        (!o.away || cache_export(h->models.cache, b.texts, b.partners, count, task, err));
    arena_rewind(&h->memory, mark);
    return ok;
}

static bool score(buckler_detector *d, batch b, text_score *scores, error *err)
{
    buckler_verdict verdicts[LARGEST_BATCH];
    buckler_error cause;
    buckler_detector_set_threshold(d, INFINITY); /* so that each text gets a repaired label */
    if (!succeeded(buckler_detect_pairs(d, b.texts, b.partners, b.count, verdicts, &cause), &cause,
                   err))
        return false;
    for (size_t i = 0; i < b.count; i++)
        scores[i] = (text_score){verdicts[i].score, verdicts[i].repaired_label};
    buckler_verdicts_release(verdicts, b.count);
    return true;
}

static bool examine_texts(void *context, str task, buffer *result, error *err)
{
    const models *m = &((const game *)context)->hearing->models;
    const order o = PARCEL_TAKE(&task, order);
    const double before = buckler_detector_seconds(m->detector);
    text_score scores[LARGEST_BATCH] = {};
    arena memory = {};
    batch b;
    bool ok = batch_take(&task, &memory, &b, err) && cache_import(m->cache, task, err) &&
              (o.judged ? score(m->detector, b, scores, err)
                        : detector_fill_cache(m->detector, b.texts, b.partners, b.count, err));
    const double seconds = buckler_detector_seconds(m->detector) - before;
    ok = ok && PARCEL_PUT(result, seconds, err) &&
         parcel_put(result, scores, b.count * sizeof *scores, err) &&
         (!o.away || cache_export(m->cache, b.texts, b.partners, b.count, result, err));
    arena_free(&memory);
    return ok;
}

static bool take_scores(void *context, str task, str result, error *err)
{
    game *g = context;
    const models *m = &g->hearing->models;
    const size_t *indexes = g->round.indexes + PARCEL_TAKE(&task, order).first;
    *g->round.seconds += PARCEL_TAKE(&result, double);
    const str scores = parcel_take(&result);
    const size_t count = scores.size / sizeof(text_score);
    for (size_t i = 0; g->round.scores && i < count; i++)
        g->round.scores[indexes[i]] = ((const text_score *)scores.data)[i];
    g->done += count;
    progress_update(&g->progress, buckler_detector_describe(m->detector)->method, g->done,
                    g->round.count);
    return cache_import(m->cache, result, err);
}

bool play_round(hearing *h, scoring_round r, error *err)
{
    game g = {h, r, .progress = progress_start("texts")};
    const dealer texts = {next_texts,
                          examine_texts,
                          take_scores,
                          &g,
                          .unshared = !r.shared,
                          .largest = LARGEST_BATCH,
                          .threads = runtime_options(h->options).threads};
    return deal(&texts, err);
}

bool follow_rounds(hearing *h, error *err)
{
    return work_for_leader(examine_texts, &(game){.hearing = h}, err);
}
