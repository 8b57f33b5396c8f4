/* Buckler as a contestant: worker JOB PRECISION MODEL [MLM [GUARD]]. worker.py describes the
 * protocol. */
#include "bench/peers/worker.h"

#include <stdio.h>

#include "api/handles.h"
#include "base/clock.h"

/* The encoder cuts a batch to size itself, so the request has one. */
static bool classify(worker *w, const json *request, error *err)
{
    const classifier *c = &w->classifier;
    const json *batch = request->count == 1 ? request->items : nullptr;
    if (!batch)
        return FAIL(err, ERROR_INPUT, "found %u batches, expected one", request->count);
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

static bool detect(worker *w, const json *request, error *err)
{
    const double start = clock_seconds();
    JSON_EACH (text, request) {
        double score;
        if (!pipeline_score(&w->pipeline, text->text, &score, err) ||
            !array_push(&w->output, score, err))
            return false;
    }
    w->seconds = clock_seconds() - start;
    return true;
}

static bool fill(worker *w, const json *request, error *err)
{
    const double start = clock_seconds();
    JSON_EACH (text, request) {
        const buckler_text masked = {text->text.data, text->text.size};
        buckler_fill best;
        buckler_error cause;
        if (!succeeded(buckler_fill_masks(w->pipeline.mlm, &masked, 1, 1, &best, &cause), &cause,
                       err) ||
            !array_push(&w->output, best.id, err))
            return false;
    }
    w->seconds = clock_seconds() - start;
    return true;
}

buckler_text *texts_of(worker *w, const json *list, error *err)
{
    buckler_text *texts = arena_alloc(&w->memory, list->count, sizeof *texts, err);
    for (size_t i = 0; texts && i < list->count; i++)
        texts[i] = (buckler_text){list->items[i].text.data, list->items[i].text.size};
    return texts;
}

static bool tokenize(worker *w, const json *request, error *err)
{
    const size_t count = request->count;
    const buckler_text *texts = texts_of(w, request, err);
    buckler_tokens *tokens = arena_alloc(&w->memory, count, sizeof *tokens, err);
    if (!texts || !tokens)
        return false;

    buckler_error cause;
    const double start = clock_seconds();
    if (!succeeded(buckler_tokenize(w->tokenizer, texts, count, nullptr, tokens, &cause), &cause,
                   err))
        return false;
    w->seconds = clock_seconds() - start;

    bool ok = true;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; ok && j < tokens[i].count; j++)
            ok = array_push(&w->output, tokens[i].ids[j], err);
    buckler_tokens_release(tokens, count);
    return ok;
}

static bool predict(worker *w, const json *request, error *err)
{
    buckler_victim *v = w->pipeline.victim;
    const json *list = json_get(request, "texts");
    const size_t count = list->count, outputs = buckler_victim_describe(v)->outputs;
    const buckler_text *texts = texts_of(w, list, err);
    buckler_prediction *predictions = arena_alloc(&w->memory, count, sizeof *predictions, err);
    float *logits = arena_alloc(&w->memory, count, outputs * sizeof *logits, err);
    if (!texts || !predictions || !logits)
        return false;

    buckler_error cause;
    const double start = clock_seconds();
    bool ok = succeeded(buckler_predict(v, texts, count, predictions, logits, nullptr, &cause),
                        &cause, err);
    w->seconds = clock_seconds() - start;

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
    if (str_is(name, "start") || str_is(name, "train")) {
        w->model = argv[3];
        return str_is(name, "start") ? write_untrained : train_by_epoch;
    }
    error_set(err, ERROR_USAGE, "expected a job, a precision and models");
    return nullptr;
}

void print_answer(const worker *w)
{
    printf("{\"seconds\": %.9f, \"output\": [", w->seconds);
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
    worker w = {};
    error err;
    job *run = open_job(&w, argc, argv, &err);
    const bool ok = run && serve(&w, run, &err);
    if (!ok)
        fprintf(stderr, "worker: %s\n", err.message);

    if (run == classify)
        w.classifier.close(w.classifier.model);
    buckler_attacker_close(w.attacker);
    buckler_embedder_close(w.embedder);
    pipeline_close(&w.pipeline);
    buckler_tokenizer_close(w.tokenizer);
    array_free(&w.output);
    arena_free(&w.memory);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
