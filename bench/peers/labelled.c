/* The worker's jobs that take labelled rows. */
#include <math.h>
#include <stdio.h>
#include <zlib.h>

#include "api/handles.h"
#include "base/clock.h"
#include "bench/peers/worker.h"
#include "models/kinds.h"

/* More than any contest asks for. Its rounds then fall in the warm-up of the learning rate. */
enum { EPOCHS = 1000 };

static const char **names_of(worker *w, const json *list, error *err)
{
    const char **names = arena_alloc(&w->memory, list->count, sizeof *names, err);
    for (size_t i = 0; names && i < list->count; i++)
        names[i] = list->items[i].text.data;
    return names;
}

static bool read_examples(worker *w, const json *request, buckler_examples *out, error *err)
{
    const json *given = json_get(request, "labels");
    int *labels = arena_alloc(&w->memory, given->count, sizeof *labels, err);
    for (size_t i = 0; labels && i < given->count; i++)
        labels[i] = (int)json_integer(&given->items[i], -1);
    *out = (buckler_examples){texts_of(w, request, err).texts, labels, given->count};
    return out->texts && labels;
}

static buckler_gradient_attack gradient_attack_of(const json *request, const char *key)
{
    return (buckler_gradient_attack){.recipe = json_string(json_get(request, key), nullptr),
                                     .epsilon = json_number(json_get(request, "epsilon"), 0)};
}

static bool read_job(worker *w, const json *request, buckler_training *t, error *err)
{
    const json *classes = json_get(request, "classes"), *columns = json_get(request, "columns");
    const bool masked = strcmp(json_string(json_get(request, "task"), ""), "mlm") == 0;
    *t = buckler_training_defaults(w->model, masked);
    t->adversarial = gradient_attack_of(request, "adversarial");
    t->validation = 0;
    t->output = json_string(json_get(request, "output"), "");
    t->batch_size = (size_t)json_integer(json_get(request, "batch_size"), 0);
    t->classes = masked ? 0 : classes->count;
    t->column_count = columns->count;
    const bool ok = (masked || (t->class_names = names_of(w, classes, err))) &&
                    (t->columns = names_of(w, columns, err)) &&
                    read_examples(w, request, &t->training, err);
    t->training.labels = masked ? nullptr : t->training.labels;
    return ok;
}

bool train_whole(worker *w, const json *request, error *err)
{
    buckler_training t;
    if (!read_job(w, request, &t, err))
        return false;
    t.epochs = 1;
    return TIMED(w, buckler_train(&t, &w->options, &w->cause), err);
}

bool write_untrained(worker *w, const json *request, error *err)
{
    buckler_training t;
    if (!read_job(w, request, &t, err))
        return false;
    const buckler_examples rows = t.training;
    const training_start start = {
        .class_names = t.class_names,
        .classes = t.classes,
        .threads = options_or_defaults(&w->options).threads,
        .training = {checked_texts(rows.texts, rows.count, &w->memory, err), rows.labels,
                     rows.count},
        .columns = {t.columns, t.column_count},
    };
    const char *weights = arena_format(&w->memory, err, "%s/model.safetensors", t.output);
    trainable m;
    if (!start.training.texts || !weights || !open_trainable(w->model, &start, &m, err))
        return false;
    const bool ok = m.describe(m.model, t.output, err) &&
                    parameters_save(m.parameters, m.parameters->all.count, weights, err);
    m.close(m.model);
    return ok;
}

bool attack_rows(worker *w, const json *request, error *err)
{
    const buckler_gradient_attack attack = gradient_attack_of(request, "recipe");
    buckler_gradient_job g = {&attack, .attack_count = 1};
    if (!read_examples(w, request, &g.examples, err))
        return false;
    buckler_fate *fates = arena_alloc(&w->memory, g.examples.count, sizeof *fates, err);
    bool ok = fates && TIMED(w,
                             buckler_attack_gradient(w->pipeline.victim, &g, &w->options, fates,
                                                     nullptr, &w->cause),
                             err);
    for (size_t i = 0; ok && i < g.examples.count; i++)
        ok = array_push(&w->output, fates[i] <= BUCKLER_FATE_FLAT, err);
    return ok;
}

static bool open_attacker(worker *w, const json *request, error *err)
{
    const char *embedder = json_string(json_get(request, "embedder"), nullptr);
    buckler_error cause;
    if (embedder &&
        !succeeded(buckler_embedder_open(embedder, &w->options, &w->embedder, &cause), &cause, err))
        return false;
    const char *mlm = json_string(json_get(request, "mlm"), nullptr);
    if (mlm && !succeeded(buckler_mlm_open(mlm, &w->options, &w->mlm, &cause), &cause, err))
        return false;
    const buckler_attack_options options = {
        .recipe = json_string(json_get(request, "recipe"), nullptr),
        .synonyms = json_string(json_get(request, "synonyms"), nullptr),
        .embedder = w->embedder,
        .mlm = w->mlm,
        .query_budget = (size_t)json_integer(json_get(request, "query_budget"), 0),
        .transformer = json_string(json_get(request, "transformer"), nullptr),
        .edit_budget = (size_t)json_integer(json_get(request, "edit_budget"), 0),
    };
    return succeeded(buckler_attacker_open(w->pipeline.victim, &options, &w->attacker, &cause),
                     &cause, err);
}

/* As answering.py has it. */
static bool push_fate(worker *w, const buckler_attack_result *r, error *err)
{
    const int result =
        (r->status > BUCKLER_ATTACK_SUCCESSFUL) + (r->status >= BUCKLER_ATTACK_SKIPPED);
    const uLong checksum = crc32_z(0, (const Bytef *)r->perturbed.data, r->perturbed.size);
    return array_push(&w->output, result, err) && array_push(&w->output, (double)r->queries, err) &&
           array_push(&w->output, (double)checksum, err);
}

bool perturb_texts(worker *w, const json *request, error *err)
{
    buckler_examples x;
    if ((!w->attacker && !open_attacker(w, request, err)) || !read_examples(w, request, &x, err))
        return false;
    const uint64_t first_row = (uint64_t)json_integer(json_get(request, "first_row"), 0);
    const buckler_attack_rows rows = {x.texts, x.labels, x.count, .first_row = first_row};
    buckler_attack_result *results = arena_alloc(&w->memory, x.count, sizeof *results, err);
    if (!results || !TIMED(w, buckler_attack(w->attacker, &rows, results, &w->cause), err))
        return false;

    bool ok = true;
    for (size_t i = 0; ok && i < x.count; i++)
        ok = push_fate(w, &results[i], err);
    buckler_attack_results_release(results, x.count);
    return ok;
}

typedef struct {
    worker *worker;
    double started;
} stopwatch;

static bool await_request(void)
{
    int c = 0;
    while (c != '\n' && c != EOF)
        c = getchar();
    return c != EOF;
}

/* An epoch's steps end where testing starts. Testing and saving wait for the next request, and are
 * over before the clock starts again. */
static bool time_epoch(void *context, const char *what, uint64_t done, uint64_t)
{
    stopwatch *timer = context;
    if (strcmp(what, "testing") == 0) {
        timer->worker->seconds = clock_seconds() - timer->started;
        print_answer(timer->worker);
        return await_request();
    }
    if (done == 0)
        timer->started = clock_seconds();
    return true;
}

bool train_by_epoch(worker *w, const json *request, error *err)
{
    buckler_training t;
    if (!read_job(w, request, &t, err))
        return false;
    t.test = (buckler_examples){t.training.texts, t.training.labels, 1};
    t.epochs = EPOCHS;
    t.patience = 0;
    t.save_seconds = INFINITY;
    t.progress = (buckler_progress){time_epoch, &(stopwatch){.worker = w}};
    buckler_error cause;
    return succeeded(buckler_train(&t, &w->options, &cause), &cause, err);
}
