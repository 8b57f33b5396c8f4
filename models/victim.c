#include "models/victim.h"

#include <math.h>
#include <stdatomic.h>

#include "base/arena.h"
#include "base/c_locale.h"
#include "base/map.h"
#include "base/numbers.h"
#include "base/watch.h"
#include "models/logit_cache.h"

/* A query goes to the model in groups, which end at either limit. */
enum { GROUP_EDITS = 2048, GROUP_BYTES = 16 << 20 };

enum { SLICE_EDITS = 128 }; /* see slice_threads */

enum { NO_OUTPUT = -1 };

struct victim {
    classifier c;
    size_t width;        /* of what it gives for one text: see OFFERS_TRUNCATION */
    int deciding_output; /* the sigmoid whose side of one half is the label, or NO_OUTPUT */
    buffer denial;       /* "not toxic" */
    const char *no_and_yes[2];
    logit_cache cache;
    atomic_uint_fast64_t queries, passes;
};

static bool fail_listing_outputs(const victim *v, const char *problem, const char *detail,
                                 error *err)
{
    error_set(err, ERROR_USAGE, "%s%.80s: choose --label from", problem, detail);
    for (size_t i = 0; i < v->c.outputs; i++)
        error_list(err, i, v->c.output_names[i]);
    return false;
}

static int find_output(const classifier *c, const char *label)
{
    for (size_t i = 0; i < c->outputs; i++)
        if (compare_caseless(label, c->output_names[i]) == 0)
            return (int)i;
    char *end;
    const size_t index = strtoul(label, &end, 10);
    return end > label && !*end && index < c->outputs ? (int)index : NO_OUTPUT;
}

static bool choose_output(victim *v, const char *label, error *err)
{
    if (label && !v->c.sigmoid)
        return FAIL(err, ERROR_USAGE,
                    "%s: --label is for multi-label models, and this one has a softmax head "
                    "(its config.json has no problem_type \"multi_label_classification\")",
                    v->c.name);
    const bool lone_sigmoid = v->c.sigmoid && v->c.outputs == 1;
    v->deciding_output = label ? find_output(&v->c, label) : lone_sigmoid ? 0 : NO_OUTPUT;
    if (v->deciding_output == NO_OUTPUT)
        return !label || fail_listing_outputs(v, "the model has no label ", label, err);

    v->no_and_yes[1] = v->c.output_names[v->deciding_output];
    const bool ok = buffer_format(&v->denial, err, "not %s", v->no_and_yes[1]);
    v->no_and_yes[0] = v->denial.items;
    return ok;
}

bool victim_open(const classifier *c, const char *label, victim **out, error *err)
{
    *out = nullptr;
    victim *v = calloc(1, sizeof *v);
    if (!v) {
        c->close(c->model);
        return FAIL_MEMORY(err);
    }
    v->c = *c;
    v->width = c->outputs + (c->offers & OFFERS_TRUNCATION ? 1 : 0);
    if (!choose_output(v, label, err) || !logit_cache_init(&v->cache, v->width, err)) {
        victim_close(v);
        return false;
    }
    *out = v;
    return true;
}

void victim_close(victim *v)
{
    if (!v)
        return;
    v->c.close(v->c.model);
    logit_cache_free(&v->cache);
    array_free(&v->denial);
    free(v);
}

const classifier *victim_classifier(const victim *v)
{
    return &v->c;
}

size_t victim_label_count(const victim *v)
{
    return v->deciding_output == NO_OUTPUT ? v->c.outputs : 2;
}

const char *const *victim_label_names(const victim *v, size_t *count)
{
    *count = victim_label_count(v);
    return v->deciding_output == NO_OUTPUT ? v->c.output_names : v->no_and_yes;
}

int victim_deciding_output(const victim *v)
{
    return v->deciding_output;
}

const char *victim_mask(const victim *v)
{
    return v->c.mask ?: victim_unknown(v);
}

const char *victim_unknown(const victim *v)
{
    return v->c.unknown ?: "[UNK]";
}

bool victim_require_logits(const victim *v, const char *purpose, error *err)
{
    return (v->c.offers & OFFERS_LOGITS) ||
           FAIL(err, ERROR_UNSUPPORTED, "%s gives only labels, and %s needs logits", v->c.name,
                purpose);
}

bool victim_require_one_label(const victim *v, const char *purpose, error *err)
{
    return !v->c.sigmoid || v->deciding_output != NO_OUTPUT ||
           fail_listing_outputs(v, purpose, " needs one label of a multi-label model", err);
}

int victim_label(const victim *v, const float *logits)
{
    if (v->deciding_output != NO_OUTPUT)
        return logits[v->deciding_output] > 0;
    size_t best = 0;
    for (size_t i = 1; i < v->c.outputs; i++)
        if (logits[i] > logits[best])
            best = i;
    return (int)best;
}

void victim_probabilities(const victim *v, const float *logits, float *probabilities)
{
    if (v->c.sigmoid) {
        for (size_t i = 0; i < v->c.outputs; i++)
            probabilities[i] = (float)(1 / (1 + exp(-(double)logits[i])));
    } else {
        kernels_at(0)->softmax(memcpy(probabilities, logits, v->c.outputs * sizeof *logits),
                               v->c.outputs);
    }
}

void victim_forget(victim *v)
{
    logit_cache_clear(&v->cache);
}

victim_counts victim_count(const victim *v)
{
    return (victim_counts){v->queries, v->passes};
}

bool victim_fingerprint(const victim *v, uint64_t *hash, error *err)
{
    if (!v->c.fingerprint(v->c.model, hash, err))
        return false;
    *hash += (uint64_t)(v->deciding_output + 1);
    return true;
}

bool victim_reads(victim *v, str text, size_t *amount, error *err)
{
    id_array ids = {};
    bool truncated;
    const bool ok = !v->c.tokenize || v->c.tokenize(v->c.model, text, &ids, &truncated, err);
    *amount = v->c.tokenize ? ids.count : text.size;
    array_free(&ids);
    return ok;
}

/* Edits that wait for the model. */
typedef struct {
    victim *v;
    precision precision;
    buffer text;  /* the edit at hand, applied */
    id_array ids; /* and tokenized */

    arena memory;
    string_map distinct; /* from an input to its index */
    str inputs[GROUP_EDITS];
    size_t bytes;
    struct {
        size_t input;
        float *logits;
    } waiting[GROUP_EDITS];
    size_t waiting_count;
    size_t asked; /* those, and the ones that the cache answered meanwhile */
} group;

static bool tokenize_beside(const classifier *c, str text, const partner *other, id_array *ids,
                            bool *truncated, error *err)
{
    if (!c->tokenize_pair)
        return FAIL(err, ERROR_UNSUPPORTED,
                    "%s reads one text at a time, and cannot classify a sentence pair", c->name);
    return c->tokenize_pair(c->model, other->comes_first ? other->text : text,
                            other->comes_first ? text : other->text, ids, truncated, err) ||
           FAIL_AT(err, "%s", c->name);
}

/* What the model reads of an edit. It is valid until the next call. */
static bool input_of(group *g, const edit *e, str *input, bool *truncated, error *err)
{
    const classifier *c = &g->v->c;
    if (!edit_apply(e, &g->text, err))
        return false;
    *input = buffer_str(&g->text);
    *truncated = false;
    if (!c->tokenize && !e->partner)
        return true;
    g->ids.count = 0;
    const bool ok = e->partner ? tokenize_beside(c, *input, e->partner, &g->ids, truncated, err)
                               : c->tokenize(c->model, *input, &g->ids, truncated, err);
    *input = (str){(const char *)g->ids.items, g->ids.count * sizeof *g->ids.items};
    return ok;
}

static bool group_add(group *g, str input, float *logits, error *err)
{
    int32_t index = map_get(&g->distinct, input);
    if (index == MAP_ABSENT) {
        index = (int32_t)g->distinct.count;
        g->inputs[index] = (str){arena_copy(&g->memory, input, err), input.size};
        g->bytes += input.size;
        if (!g->inputs[index].data || !map_put(&g->distinct, g->inputs[index], index, err))
            return false;
    }
    g->waiting[g->waiting_count].input = (size_t)index;
    g->waiting[g->waiting_count++].logits = logits;
    return true;
}

/* Answers all that wait, and empties the group. */
static bool group_run(group *g, error *err)
{
    victim *v = g->v;
    const size_t count = g->distinct.count, outputs = v->width;
    watch_count_inputs(g->asked - count);
    g->asked = 0;
    if (count == 0)
        return true;
    float *logits = arena_alloc(&g->memory, count, outputs * sizeof *logits, err);
    if (!logits || !v->c.classify(v->c.model, g->precision, g->inputs, count, logits, err))
        return false;
    v->passes += count;
    for (size_t i = 0; i < count * outputs; i++)
        if (!isfinite(logits[i]))
            return FAIL(err, ERROR_FORMAT, "%s: the model's logits are not finite", v->c.name);

    for (size_t i = 0; i < count; i++)
        logit_cache_put(&v->cache, logit_cache_key(&v->cache, g->precision, g->inputs[i]),
                        logits + i * outputs);
    for (size_t i = 0; i < g->waiting_count; i++)
        memcpy(g->waiting[i].logits, logits + g->waiting[i].input * outputs,
               outputs * sizeof *logits);
    map_free(&g->distinct);
    arena_reset(&g->memory);
    g->waiting_count = g->bytes = 0;
    return true;
}

static bool answer(victim *v, precision p, const edit *edits, size_t count, float *logits,
                   bool *truncated, error *err)
{
    group *g = calloc(1, sizeof *g);
    if (!g)
        return FAIL_MEMORY(err);
    g->v = v;
    g->precision = v->c.offers & OFFERS_PRECISIONS ? p : PRECISION_FP32;
    v->queries += count;

    bool ok = true;
    for (size_t i = 0; ok && i < count; i++, logits += v->width) {
        str input;
        bool unwanted;
        g->asked++;
        ok = carry_on(err) &&
             input_of(g, &edits[i], &input, truncated ? &truncated[i] : &unwanted, err) &&
             (logit_cache_get(&v->cache, logit_cache_key(&v->cache, g->precision, input), logits) ||
              group_add(g, input, logits, err));
        if (ok && (g->waiting_count == GROUP_EDITS || g->bytes >= GROUP_BYTES))
            ok = group_run(g, err);
    }
    array_free(&g->ids);
    array_free(&g->text); /* it can be large */
    ok = ok && group_run(g, err);
    map_free(&g->distinct);
    arena_free(&g->memory);
    free(g);
    return ok;
}

static bool answer_with_truncation(victim *v, precision p, const edit *edits, size_t count,
                                   float *logits, bool *truncated, error *err)
{
    const size_t outputs = v->c.outputs;
    arena memory = {};
    float *row = arena_alloc(&memory, count, v->width * sizeof *row, err);
    const bool ok = row && answer(v, p, edits, count, row, nullptr, err);
    for (size_t i = 0; ok && i < count; i++, row += v->width) {
        memcpy(logits + i * outputs, row, outputs * sizeof *row);
        if (truncated)
            truncated[i] = row[outputs] != 0;
    }
    arena_free(&memory);
    return ok;
}

bool victim_query(victim *v, precision p, const edit *edits, size_t count, float *logits,
                  bool *truncated, error *err)
{
    if (v->c.offers & OFFERS_TRUNCATION)
        return answer_with_truncation(v, p, edits, count, logits, truncated, err);
    if (v->c.slice_threads < 2 || count <= SLICE_EDITS)
        return answer(v, p, edits, count, logits, truncated, err);
    size_t failed_at = count;
    watch *callers = watch_here();
#pragma omp parallel for schedule(dynamic) num_threads(v->c.slice_threads)
    for (size_t first = 0; first < count; first += SLICE_EDITS) {
        error cause;
        watch *own = watch_swap(callers);
        if (!answer(v, p, edits + first, min_size(SLICE_EDITS, count - first),
                    logits + first * v->c.outputs, truncated ? truncated + first : nullptr, &cause))
#pragma omp critical(first_failure)
            if (first < failed_at) {
                failed_at = first;
                *err = cause;
            }
        watch_swap(own);
    }
    return failed_at == count;
}
