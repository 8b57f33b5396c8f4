/* Buckler as a contestant: worker JOB PRECISION MODEL [MLM [GUARD]]. answering.py describes the
 * protocol. */
#include "bench/peers/worker.h"

#include <omp.h>
#include <stdio.h>

#include "api/handles.h"
#include "base/clock.h"
#include "bench/peers/tally.h"
#include "bench/sections.h"

/* The encoder cuts a batch to size itself, so the request has one. */
static bool classify(worker *w, const json *request, error *err)
{
    const classifier *c = &w->classifier;
    const json *batches = json_get(request, "batches");
    const json *batch = batches->count == 1 ? batches->items : nullptr;
    if (!batch)
        return FAIL(err, ERROR_INPUT, "found %u batches, expected one", batches->count);
    str *inputs = arena_alloc(&w->memory, batch->count, sizeof *inputs, err);
    float *logits = arena_alloc(&w->memory, batch->count, c->outputs * sizeof *logits, err);
    if (!inputs || !logits)
        return false;
    for (size_t i = 0; i < batch->count; i++) {
        const json *row = &batch->items[i];
        int32_t *ids = arena_alloc(&w->memory, row->count, sizeof *ids, err);
        if (!ids)
            return false;
        for (size_t j = 0; j < row->count; j++)
            ids[j] = (int32_t)json_integer(&row->items[j], -1);
        inputs[i] = (str){(const char *)ids, row->count * sizeof *ids};
    }

    const precision p = precision_asked(w->options.precision);
    const double start = clock_seconds();
    bool ok = c->classify(c->model, p, inputs, batch->count, logits, err);
    w->seconds = clock_seconds() - start;
    for (size_t i = 0; ok && i < batch->count * c->outputs; i++)
        ok = array_push(&w->output, logits[i], err);
    return ok;
}

text_batch texts_of(worker *w, const json *request, error *err)
{
    const json *list = json_get(request, "texts");
    buckler_text *texts = arena_alloc(&w->memory, list->count, sizeof *texts, err);
    for (size_t i = 0; texts && i < list->count; i++)
        texts[i] = (buckler_text){list->items[i].text.data, list->items[i].text.size};
    return (text_batch){texts, list->count};
}

static bool detect(worker *w, const json *request, error *err)
{
    const text_batch b = texts_of(w, request, err);
    buckler_verdict *verdicts = arena_alloc(&w->memory, b.count, sizeof *verdicts, err);
    if (!b.texts || !verdicts ||
        !TIMED(w, buckler_detect(w->pipeline.detector, b.texts, b.count, verdicts, &w->cause), err))
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < b.count; i++)
        ok = array_push(&w->output, verdicts[i].score, err);
    buckler_verdicts_release(verdicts, b.count);
    return ok;
}

static bool fill(worker *w, const json *request, error *err)
{
    const text_batch b = texts_of(w, request, err);
    buckler_fill *best = arena_alloc(&w->memory, b.count, sizeof *best, err);
    bool ok =
        b.texts && best &&
        TIMED(w, buckler_fill_masks(w->pipeline.mlm, b.texts, b.count, 1, best, &w->cause), err);
    for (size_t i = 0; ok && i < b.count; i++)
        ok = array_push(&w->output, best[i].id, err);
    return ok;
}

/* Each precision's, in operations a second. */
static bool find_ceilings(worker *w, const json *, error *err)
{
    ceiling_figures found;
    bool ok = measure_ceilings(omp_get_max_threads(), &found, err);
    for (size_t p = 0; ok && p < PRECISION_COUNT; p++)
        ok = array_push(&w->output, 1e9 * found.highest[p], err);
    return ok;
}

static bool tokenize(worker *w, const json *request, error *err)
{
    const text_batch b = texts_of(w, request, err);
    buckler_tokens *tokens = arena_alloc(&w->memory, b.count, sizeof *tokens, err);
    if (!b.texts || !tokens ||
        !TIMED(w, buckler_tokenize(w->tokenizer, b.texts, b.count, nullptr, tokens, &w->cause),
               err))
        return false;
    bool ok = true;
    for (size_t i = 0; i < b.count; i++)
        for (size_t j = 0; ok && j < tokens[i].count; j++)
            ok = array_push(&w->output, tokens[i].ids[j], err);
    buckler_tokens_release(tokens, b.count);
    return ok;
}

static bool predict(worker *w, const json *request, error *err)
{
    buckler_victim *v = w->pipeline.victim;
    const text_batch b = texts_of(w, request, err);
    const size_t count = b.count, outputs = buckler_victim_describe(v)->outputs;
    buckler_prediction *labels = arena_alloc(&w->memory, count, sizeof *labels, err);
    float *logits = arena_alloc(&w->memory, count, outputs * sizeof *logits, err);
    bool ok = b.texts && labels && logits &&
              TIMED(w, buckler_predict(v, b.texts, count, labels, logits, nullptr, &w->cause), err);

    /* Distinct texts can still read alike, through unknown words. */
    const buckler_victim_counts counts = buckler_victim_count(v);
    if (ok && 100 * counts.passes < 99 * counts.queries)
        return FAIL(err, ERROR_INPUT, "the victim's cache answered over 1%% of the texts");
    for (size_t i = 0; ok && i < count * outputs; i++)
        ok = array_push(&w->output, logits[i], err);
    return ok;
}

/* nullptr on failure. */
static job *open_job(worker *w, int argc, char **argv, error *err)
{
    const str name = str_of(argc > 3 ? argv[1] : ""), asked = str_of(argc > 3 ? argv[2] : "");
    w->options.precision = str_is(asked, "fp32")   ? BUCKLER_PRECISION_FP32
                           : str_is(asked, "int8") ? BUCKLER_PRECISION_INT8
                                                   : BUCKLER_PRECISION_DEFAULT;
    if (str_is(name, "ceilings"))
        return find_ceilings;
    if (str_is(name, "classify"))
        return classifier_open(argv[3], &w->options, &w->classifier, err) ? classify : nullptr;
    if (str_is(name, "detect") && argc > 4)
        return pipeline_open(argv[3], argv[4], argv[5], &w->options, &w->pipeline, err) ? detect
                                                                                        : nullptr;
    buckler_error cause;
    if (str_is(name, "fill")) {
        const buckler_status status =
            buckler_mlm_open(argv[3], &w->options, &w->pipeline.mlm, &cause);
        return succeeded(status, &cause, err) ? fill : nullptr;
    }
    if (str_is(name, "tokenize")) {
        const buckler_status status = buckler_tokenizer_open(argv[3], &w->tokenizer, &cause);
        return succeeded(status, &cause, err) ? tokenize : nullptr;
    }
    job *run = str_is(name, "predict")   ? predict
               : str_is(name, "attack")  ? attack_rows
               : str_is(name, "perturb") ? perturb_texts
                                         : nullptr;
    if (run) {
        const buckler_status status =
            buckler_victim_open(argv[3], &w->options, &w->pipeline.victim, &cause);
        return succeeded(status, &cause, err) ? run : nullptr;
    }
    w->model = argc > 3 ? argv[3] : nullptr;
    if (str_is(name, "start"))
        return write_untrained;
    if (str_is(name, "train") || str_is(name, "fit"))
        return str_is(name, "fit") ? train_whole : train_by_epoch;
    error_set(err, ERROR_USAGE, "expected a job, a precision and models");
    return nullptr;
}

void print_answer(const worker *w)
{
    double operations[PRECISION_COUNT];
    tally_take(operations);
    printf("{\"seconds\": %.9f, \"operations\": [", w->seconds);
    for (size_t p = 0; p < PRECISION_COUNT; p++)
        printf(p > 0 ? ", %.0f" : "%.0f", operations[p]);
    printf("], \"output\": [");
    for (size_t i = 0; i < w->output.count; i++)
        printf(i > 0 ? ", %.10g" : "%.10g", w->output.items[i]);
    printf("]}\n");
}

static bool answer(worker *w, job *run, str line, error *err)
{
    arena_reset(&w->memory);
    w->output.count = 0;
    const json *request = json_parse(&w->memory, line, err);
    if (!request || !run(w, request, err))
        return false;
    print_answer(w);
    return true;
}

static bool serve(worker *w, job *run, error *err)
{
    printf("\"%s, %s\"\n", BUCKLER_VERSION, kernels_at(0)->name);
    char *line = nullptr;
    size_t capacity = 0;
    bool ok = true;
    for (ssize_t size; ok && (size = getline(&line, &capacity, stdin)) > 0;)
        ok = answer(w, run, (str){line, (size_t)size}, err);
    free(line);
    return ok;
}

int main(int argc, char **argv)
{
    setlinebuf(stdout);
    tally_begin();
    worker w = {};
    error err;
    job *run = open_job(&w, argc, argv, &err);
    const bool ok = run && serve(&w, run, &err);
    if (!ok)
        fprintf(stderr, "worker: %s\n", err.message);

    if (run == classify)
        w.classifier.close(w.classifier.model);
    buckler_attacker_close(w.attacker);
    buckler_mlm_close(w.mlm);
    buckler_embedder_close(w.embedder);
    pipeline_close(&w.pipeline);
    buckler_tokenizer_close(w.tokenizer);
    array_free(&w.output);
    arena_free(&w.memory);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
