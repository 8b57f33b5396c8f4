#include "attacks/attempt.h"

#include <math.h>

#include "attacks/recipes.h"
#include "base/clock.h"
#include "base/each.h"
#include "base/numbers.h"
#include "base/watch.h"

enum {
    ASKED_AT_ONCE = 256,
    ASKED_AGAINST_THE_CLOCK = 16,
    /* A guard costs as much as hundreds of queries, so it sees only a word's best candidates. */
    GUARDED_AT_ONCE = 4,
    /* Each is more than all lesser merits together: the goal's score and the guard's. */
    MERIT_OF_FOOLING = 1,
    MERIT_OF_SUCCESS = 3,
};

size_t attempt_spend(attempt *a, size_t wanted)
{
    const size_t granted = min_size(wanted, (a->attack->query_budget ?: SIZE_MAX) - a->queries);
    if (granted < wanted)
        a->if_unsuccessful = ROW_OUT_OF_QUERIES;
    a->queries += granted;
    return granted;
}

static bool is_wanted(const attempt *a, error *err)
{
    return *a->abandoned ? FAIL(err, ERROR_CANCELLED, "another row has failed") : carry_on(err);
}

bool attempt_check_clock(attempt *a, error *err)
{
    if (a->attack->time_budget > 0 && clock_seconds() > a->deadline)
        a->if_unsuccessful = ROW_OUT_OF_TIME;
    return is_wanted(a, err);
}

/* Fills in their answers. */
static bool ask(attempt *a, precision p, candidate *candidates, size_t count, error *err)
{
    const arena_mark mark = arena_here(&a->scratch);
    const size_t outputs = victim_classifier(a->victim)->outputs;
    edit *edits = arena_alloc(&a->scratch, count, sizeof *edits, err);
    float *logits = arena_alloc(&a->scratch, count + 1, outputs * sizeof *logits, err);
    bool ok = edits && logits;
    for (size_t i = 0; ok && i < count; i++)
        edits[i] = candidates[i].edit;
    ok = ok && victim_query(a->victim, p, edits, count, logits, nullptr, err);
    for (size_t i = 0; ok && i < count; i++)
        candidates[i].answer = goal_appraise(&a->attack->goal, a->victim, a->truth,
                                             logits + i * outputs, logits + count * outputs);
    arena_rewind(&a->scratch, mark);
    return ok;
}

static bool appraise(attempt *a, bool screened, candidate *candidates, size_t count, error *err)
{
    const precision p = screened ? PRECISION_INT8 : a->attack->probes;
    const size_t step = a->attack->time_budget > 0 ? ASKED_AGAINST_THE_CLOCK : ASKED_AT_ONCE;
    for (size_t first = 0; first < count; first += step) {
        const size_t size = min_size(step, count - first);
        if (!attempt_check_clock(a, err))
            return false;
        const bool late = a->if_unsuccessful == ROW_OUT_OF_TIME;
        if (!late && !ask(a, p, candidates + first, size, err))
            return false;
        for (candidate *c = candidates + first; c < candidates + first + size; c++) {
            c->answer = late ? (appraisal){} : c->answer;
            c->merit = late ? -INFINITY : c->answer.score;
            c->guard_score = NAN;
            a->lowest_score = late ? a->lowest_score : fminf(a->lowest_score, c->merit);
        }
    }
    FOR_EACH (c, candidates, count)
        c->range = screened && isfinite(c->merit) ? screened_range(c->merit, a->lowest_score)
                                                  : (score_range){c->merit, c->merit};
    return true;
}

bool attempt_screen(attempt *a, candidate *candidates, size_t count, error *err)
{
    return appraise(a, a->attack->screens, candidates, count, err);
}

bool attempt_probe(attempt *a, candidate *candidates, size_t count, error *err)
{
    return appraise(a, false, candidates, count, err);
}

/* Moves to the front those that are only screened and may reach `bar`, and returns how many. */
static size_t gather_contenders(candidate_array *all, float bar)
{
    size_t count = 0;
    ARRAY_EACH (c, all) {
        if (is_exact(c->range) || c->range.high < bar)
            continue;
        const candidate contender = *c;
        *c = all->items[count];
        all->items[count++] = contender;
    }
    return count;
}

/* Probes all that may score `enough`, or both reach `least` and lead. Those that may reach the
 * best screened score go first, and their exact scores then rule out most others. */
static bool settle(attempt *a, candidate_array *all, float least, float enough, error *err)
{
    float best = least;
    ARRAY_EACH (c, all)
        best = fmaxf(best, c->merit);
    size_t count = gather_contenders(all, fminf(best, enough));
    do {
        if (!attempt_probe(a, all->items, count, err))
            return false;
        float assured = least;
        ARRAY_EACH (c, all)
            assured = fmaxf(assured, c->range.low);
        count = gather_contenders(all, fminf(assured, enough));
    } while (count > 0);
    return true;
}

bool attempt_find_best(attempt *a, candidate_array *candidates, error *err)
{
    return settle(a, candidates, -INFINITY, INFINITY, err);
}

/* Of a candidate that fools the victim in fp32. */
static bool pass_guard(attempt *a, candidate *c, error *err)
{
    const attack_guard *guard = &a->attack->goal.guard;
    c->succeeds = !guard->inspect;
    if (!guard->inspect)
        return true;
    a->guard_queries++;
    if (!guard->inspect(guard->context, &c->edit, &c->guard_score, &c->succeeds, err))
        return false;
    c->merit += MERIT_OF_FOOLING + c->guard_score;
    return true;
}

/* Finds out which succeed, of candidates that are in order. */
static bool confirm(attempt *a, candidate *candidates, size_t count, error *err)
{
    const bool guarded = a->attack->goal.guard.inspect, rough = a->attack->probes != PRECISION_FP32;
    size_t left = guarded ? GUARDED_AT_ONCE : count;
    for (candidate *c = candidates; c < candidates + count && left > 0; c++) {
        if (c->answer.fools && rough && !ask(a, PRECISION_FP32, c, 1, err))
            return false;
        if (!c->answer.fools)
            continue;
        if (!pass_guard(a, c, err) || !attempt_check_clock(a, err))
            return false;
        /* TextAttack passes over a success that scores below a failure, and so do we by default. */
        if (c->succeeds && (guarded || rough))
            c->merit += MERIT_OF_SUCCESS;
        left = guarded && (c->succeeds || a->if_unsuccessful == ROW_OUT_OF_TIME) ? 0 : left - 1;
    }
    return true;
}

/* Past the end of the edited text, -1. */
static int edited_byte(const edit *e, size_t at)
{
    if (at < e->start)
        return (unsigned char)e->base.data[at];
    at -= e->start;
    if (at < e->replacement.size)
        return (unsigned char)e->replacement.data[at];
    at = at - e->replacement.size + e->end;
    return at < e->base.size ? (unsigned char)e->base.data[at] : -1;
}

int candidate_text_order(const void *first, const void *second)
{
    const edit *a = &((const candidate *)first)->edit, *b = &((const candidate *)second)->edit;
    if (a->start == b->start && a->end == b->end && str_equal(a->replacement, b->replacement))
        return 0;
    for (size_t at = min_size(a->start, b->start);; at++) {
        const int x = edited_byte(a, at), y = edited_byte(b, at);
        if (x != y || x < 0)
            return x - y;
    }
}

int candidate_order(const void *first, const void *second)
{
    const float a = ((const candidate *)first)->merit, b = ((const candidate *)second)->merit;
    return a != b ? (a < b) - (a > b) : candidate_text_order(first, second);
}

bool attempt_compare(attempt *a, candidate_array *candidates, float to_beat, error *err)
{
    candidate *items = candidates->items;
    const size_t count = candidates->count = attempt_spend(a, candidates->count);
    if (count == 0)
        return true;
    if (!attempt_screen(a, items, count, err) ||
        !settle(a, candidates, to_beat, goal_least_score(&a->attack->goal, a->victim), err))
        return false;
    qsort(items, count, sizeof *items, candidate_order);
    if (!confirm(a, items, count, err))
        return false;
    if (a->attack->goal.guard.inspect || a->attack->probes != PRECISION_FP32)
        qsort(items, count, sizeof *items, candidate_order);
    return true;
}

static bool ask_about_current(attempt *a, appraisal *answer, error *err)
{
    candidate current = {.edit = attacked_whole(a->text)};
    const bool ok = ask(a, PRECISION_FP32, &current, 1, err);
    *answer = current.answer;
    return ok;
}

/* ROW_FAILED if there is no reason to leave the row alone. */
static row_status reason_to_skip(const attempt *a, int label)
{
    const bool by_tokens = a->attack->recipe->blind && victim_classifier(a->victim)->locate;
    if (by_tokens ? a->text->original.size == 0 : a->text->words.count == 0)
        return ROW_NO_WORDS;
    if (a->truth == TRUTH_UNKNOWN)
        return ROW_UNLABELLED;
    if (!by_tokens && a->text->original.size > ATTACK_MAX_BYTES)
        return ROW_TOO_LONG;
    return goal_is_moot(&a->attack->goal, a->truth, label) ? ROW_SKIPPED : ROW_FAILED;
}

/* Whatever the search believes, the text that it leaves is judged in fp32. */
static bool search_and_judge(attempt *a, attack_report *report, error *err)
{
    /* Probes are compared with the original at their own precision. */
    a->best = (candidate){.edit = attacked_whole(a->text)};
    if (!attempt_probe(a, &a->best, 1, err) || !a->attack->recipe->search(a, err) ||
        !ask_about_current(a, &report->after, err))
        return false;
    if (report->status == ROW_SKIPPED)
        return true;
    a->best.edit = attacked_whole(a->text);
    if (report->after.fools && isnan(a->best.guard_score) && !pass_guard(a, &a->best, err))
        return false;
    report->status = report->after.fools && a->best.succeeds ? ROW_SUCCESSFUL : a->if_unsuccessful;
    report->guard_score = a->best.guard_score;
    return true;
}

bool attempt_run(attempt *a, attack_report *report, error *err)
{
    a->deadline = clock_seconds() + a->attack->time_budget;
    a->if_unsuccessful = ROW_FAILED;
    a->lowest_score = 1;
    attempt_spend(a, 1);
    bool ok = is_wanted(a, err) && ask_about_current(a, &report->before, err);
    if (ok && a->truth == TRUTH_AS_ANSWERED) {
        a->truth = report->before.label;
        ok = ask_about_current(a, &report->before, err);
    }
    report->after = report->before;
    report->guard_score = NAN;
    report->status = reason_to_skip(a, report->before.label);
    const bool attacked =
        report->status == ROW_FAILED || (report->status == ROW_SKIPPED && a->attack->recipe->blind);
    ok = ok && (!attacked || search_and_judge(a, report, err));
    report->truth = a->truth;
    report->queries = a->queries;
    report->guard_queries = a->guard_queries;
    arena_free(&a->scratch);
    return ok;
}
