#include "api/attack_text.h"

#include <math.h>
#include <omp.h>

#include "api/detector.h"
#include "api/settings.h"
#include "api/word_bug.h"
#include "attacks/recipes.h"
#include "attacks/screening.h"
#include "base/numbers.h"

static_assert((int)BUCKLER_ATTACK_TOO_LONG == (int)ROW_TOO_LONG, "statuses mirror the rows'");
static_assert((int)BUCKLER_NO_LABEL == (int)TRUTH_UNKNOWN, "labels are handed over as they are");

enum { MOST_DEPARTURES = 3 };

struct buckler_attacker {
    text_attack attack;
    opened_word_bug bug;
    buckler_victim *victim;
    int threads;
    const char *departures[MOST_DEPARTURES];
};

/* ---- Recipes ---- */

static bool describe_recipe(const recipe *r, buckler_recipe *out)
{
    if (r)
        *out = (buckler_recipe){r->name, r->summary, recipe_needs_embedder(r), recipe_needs_mlm(r)};
    return r;
}

bool buckler_recipe_at(size_t index, buckler_recipe *out)
{
    return describe_recipe(recipe_at(index), out);
}

buckler_status buckler_recipe_find(const char *name, buckler_recipe *out, buckler_error *err)
{
    error cause;
    return status_of(describe_recipe(recipe_named(name, &cause), out), &cause, err);
}

/* ---- Opening ---- */

static bool inspect(void *guard, const edit *e, float *score, bool *passes, error *err)
{
    buffer text = {};
    buckler_verdict verdict;
    buckler_error cause;
    const partner fixed = e->partner ? *e->partner : (partner){};
    const buckler_text other = {fixed.text.data, fixed.text.size};
    const buckler_partners partners = {e->partner ? &other : nullptr, fixed.comes_first};
    const bool ok = edit_apply(e, &text, err) &&
                    succeeded(buckler_detect_pairs(guard, &(buckler_text){text.items, text.count},
                                                   partners, 1, &verdict, &cause),
                              &cause, err);
    if (ok) {
        *score = (float)verdict.score;
        *passes = verdict.decision == BUCKLER_CLEAN;
        buckler_verdicts_release(&verdict, 1);
    }
    array_free(&text);
    return ok;
}

static bool check_options(const buckler_victim *v, const buckler_attack_options *o, error *err)
{
    if (v->info.column_count > 0)
        return FAIL(err, ERROR_USAGE, "%s reads a table's rows, but this attack needs text",
                    v->name);
    if (o->guard && !o->guard->info.has_threshold)
        return FAIL(err, ERROR_USAGE, "the guard has no threshold: calibrate it first");
    const figure figures[] = {
        {"min_confidence", o->min_confidence, 0, 1},
        {"time_budget", o->time_budget, 0, 1e9},
        {"threads", o->threads, 0, MAX_THREADS + 1},
        {"target", o->has_target ? o->target : 0, 0, (double)v->info.labels},
    };
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        if (!check_figure(figures[i], err))
            return false;
    return victim_require_logits(v->victim, "an attack", err) &&
           victim_require_one_label(v->victim, "an attack", err);
}

static void list_departures(buckler_attacker *a, const buckler_attack_options *o)
{
    const char **next = a->departures;
    if (recipe_needs_embedder(a->attack.recipe))
        *next++ = "the Universal Sentence Encoder is replaced, with a threshold that was "
                  "calibrated for all-MiniLM-L6-v2";
    if (o->synonyms)
        *next++ = "the synonyms come from a file";
    else if (a->attack.thesaurus && thesaurus_kind_of(a->attack.thesaurus) == THESAURUS_TOP8)
        *next++ = "a table of up to 8 neighbours stands in for the counter-fitted vectors, which "
                  "makes the attack weaker";
    if (o->stop_words)
        *next = "the stop words come from a file";
}

/* The caller's own function stays on the caller's thread. */
static bool takes_threads(const victim *v)
{
    const classifier *c = victim_classifier(v);
    return c->tokenize || (c->offers & OFFERS_THREADS);
}

static bool choose_screening(text_attack *attack, const buckler_victim *v, error *err)
{
    if (!(victim_classifier(v->victim)->offers & OFFERS_PRECISIONS) ||
        v->asked != BUCKLER_PRECISION_DEFAULT || attack->recipe->blind)
        return true;
    const kernel_set *kernels = kernels_find(v->isa, err);
    return kernels && (kernels->probing != PRECISION_INT8 ||
                       screening_suits(v->victim, &attack->screens, err));
}

static bool set_up(buckler_attacker *a, buckler_victim *v, const buckler_attack_options *o,
                   error *err)
{
    const classifier *c = victim_classifier(v->victim);
    a->victim = v;
    const bool shared =
        takes_threads(v->victim) && (!o->guard || takes_threads(o->guard->core.victim));
    a->threads = shared ? o->threads ?: omp_get_max_threads() : 1;
    a->attack = (text_attack){
        .recipe = recipe_named(o->recipe, err),
        .goal = {o->has_target,
                 o->target,
                 (float)o->min_confidence,
                 {o->guard ? inspect : nullptr, o->guard}},
        .probes = c->offers & OFFERS_PRECISIONS ? precision_asked(v->asked) : PRECISION_FP32,
        .query_budget = o->query_budget,
        .time_budget = o->time_budget,
        .seed = o->seed,
        .embedder = o->embedder ? o->embedder->vectors : nullptr,
        .embedding = o->embedder && o->embedder->asked != BUCKLER_PRECISION_FP32 ? PRECISION_INT8
                                                                                 : PRECISION_FP32,
        .mlm = o->mlm ? o->mlm->encoder : nullptr,
        .bug = &a->bug.settings,
    };
    if (!a->attack.recipe || !check_options(v, o, err) ||
        !word_bug_open(v, a->attack.recipe, o, &a->bug, err) ||
        !text_attack_open(&a->attack, o->synonyms, o->stop_words, err) ||
        !choose_screening(&a->attack, v, err))
        return false;
    list_departures(a, o);
    return true;
}

buckler_status buckler_attacker_open(buckler_victim *v, const buckler_attack_options *options,
                                     buckler_attacker **out, buckler_error *err)
{
    error cause;
    const buckler_attack_options chosen = options ? *options : (buckler_attack_options){};
    *out = calloc(1, sizeof **out);
    const bool ok = *out ? set_up(*out, v, &chosen, &cause) : FAIL_MEMORY(&cause);
    if (!ok) {
        buckler_attacker_close(*out);
        *out = nullptr;
    }
    return status_of(ok, &cause, err);
}

void buckler_attacker_close(buckler_attacker *a)
{
    if (!a)
        return;
    text_attack_close(&a->attack);
    word_bug_close(&a->bug);
    free(a);
}

const text_attack *attacker_attack(const buckler_attacker *a)
{
    return &a->attack;
}

const char *buckler_attacker_departure(const buckler_attacker *a, size_t index)
{
    return index < MOST_DEPARTURES ? a->departures[index] : nullptr;
}

uint64_t buckler_attacker_lexicon_fingerprint(const buckler_attacker *a)
{
    return (a->attack.thesaurus ? thesaurus_fingerprint(a->attack.thesaurus) : 0) ^
           (a->attack.tagger ? tagger_fingerprint(a->attack.tagger) : 0);
}

/* ---- Attacking ---- */

static attack_row *checked_rows(const buckler_attacker *a, const buckler_attack_rows *given,
                                arena *memory, error *err)
{
    const buckler_detector *guard = a->attack.goal.guard.context;
    text_list texts;
    if ((guard && !detector_check_side(guard, given->partners, err)) ||
        !check_pairs(given->texts, given->partners, given->count, memory, &texts, err))
        return nullptr;
    attack_row *rows = arena_alloc(memory, given->count, sizeof *rows, err);
    const int labels = (int)a->victim->info.labels;
    for (size_t i = 0; rows && i < given->count; i++) {
        const int truth = given->labels ? given->labels[i] : TRUTH_AS_ANSWERED;
        if (given->labels && (truth < BUCKLER_NO_LABEL || truth >= labels)) {
            error_set(err, ERROR_INPUT, "text %zu: found the label %d, expected 0 to %d", i + 1,
                      truth, labels - 1);
            return nullptr;
        }
        const edit whole = unedited_at(texts, i);
        rows[i] = (attack_row){whole.base, whole.partner, truth, given->first_row + i};
    }
    return rows;
}

/* The edits and the perturbed text share one allocation. */
static bool hand_over(const attack_report *r, buckler_attack_result *out, error *err)
{
    const attacked_text *t = &r->text;
    buckler_edit *edits = malloc(t->changes.count * sizeof *edits + t->current.count + 1);
    if (!edits)
        return FAIL_MEMORY(err);
    const char *perturbed =
        memcpy(edits + t->changes.count, buffer_str(&t->current).data, t->current.count + 1);
    for (size_t i = 0; i < t->changes.count; i++) {
        const change *c = &t->changes.items[i];
        const char *copy = perturbed + (c->replacement.data - t->current.items);
        edits[i] = (buckler_edit){c->start, c->end, {copy, c->replacement.size}};
    }
    *out = (buckler_attack_result){
        .status = (buckler_attack_status)r->status,
        .perturbed = {perturbed, t->current.count},
        .edits = edits,
        .edit_count = t->changes.count,
        .true_label = r->truth,
        .original_label = r->before.label,
        .perturbed_label = r->after.label,
        .original_confidence = r->before.confidence,
        .perturbed_confidence = r->after.confidence,
        .original_score = r->before.score,
        .perturbed_score = r->after.score,
        .similarity = NAN,
        .guard_score = r->guard_score,
        .queries = r->queries,
        .guard_queries = r->guard_queries,
        .words = t->words.count,
        .changed_words = attacked_changed_words(t),
    };
    return true;
}

static bool measure_successes(const text_attack *a, const attack_row *rows, size_t count,
                              buckler_attack_result *results, arena *memory, error *err)
{
    edit *texts = arena_alloc(memory, count, 2 * sizeof *texts, err);
    size_t taken = 0;
    for (size_t i = 0; texts && i < count; i++) {
        if (results[i].status == BUCKLER_ATTACK_SUCCESSFUL) {
            texts[taken++] = unedited(rows[i].text);
            texts[taken++] = unedited(str_of_text(results[i].perturbed));
        }
    }
    const size_t width = victim_classifier(a->embedder)->outputs;
    float *vectors = texts ? arena_alloc(memory, taken, width * sizeof *vectors, err) : nullptr;
    if (!vectors || !victim_query(a->embedder, a->embedding, texts, taken, vectors, nullptr, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (results[i].status == BUCKLER_ATTACK_SUCCESSFUL) {
            results[i].similarity = vector_cosine(vectors, vectors + width, width);
            vectors += 2 * width;
        }
    }
    return true;
}

buckler_status buckler_attack(const buckler_attacker *a, const buckler_attack_rows *given,
                              buckler_attack_result *results, buckler_error *err)
{
    error cause;
    arena memory = {};
    const size_t count = given->count;
    const attack_progress progress = {given->progress.report, given->progress.context};
    const attack_row *rows = checked_rows(a, given, &memory, &cause);
    attack_report *reports = rows ? arena_alloc(&memory, count, sizeof *reports, &cause) : nullptr;
    const bool attacked = reports && text_attack_run(&a->attack, a->victim->victim, rows, count,
                                                     a->threads, progress, reports, &cause);
    size_t handed = 0;
    while (attacked && handed < count && hand_over(&reports[handed], &results[handed], &cause))
        handed++;
    for (size_t i = 0; attacked && i < count; i++)
        attacked_free(&reports[i].text);

    const bool ok = attacked && handed == count &&
                    (!a->attack.embedder ||
                     measure_successes(&a->attack, rows, count, results, &memory, &cause));
    if (!ok)
        buckler_attack_results_release(results, handed);
    arena_free(&memory);
    return status_of(ok, &cause, err);
}

void buckler_attack_results_release(buckler_attack_result *results, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        free(results[i].edits);
        results[i] = (buckler_attack_result){};
    }
}
