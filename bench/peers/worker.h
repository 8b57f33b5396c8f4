/* What the worker's jobs share. Requests come from the contest, and are trusted. */
#pragma once

#include "base/clock.h"
#include "bench/subjects.h"
#include "io/json.h"

typedef struct {
    buckler_options options;
    const char *model;
    classifier classifier;
    pipeline pipeline;
    buckler_tokenizer *tokenizer;
    buckler_embedder *embedder;
    buckler_mlm *mlm; /* an attack's */
    buckler_attacker *attacker;

    /* Of the request at hand. */
    arena memory;
    ARRAY(double) output;
    double seconds;
    buckler_error cause;
} worker;

typedef bool job(worker *w, const json *request, error *err);

/* Times a public call, which reports to w->cause, and says whether it succeeded. */
#define TIMED(w, call, err) ((w)->seconds = clock_seconds(), stop_clock(w, call, err))

static inline bool stop_clock(worker *w, buckler_status status, error *err)
{
    w->seconds = clock_seconds() - w->seconds;
    return succeeded(status, &w->cause, err);
}

typedef struct {
    buckler_text *texts; /* in the worker's memory, or nullptr */
    size_t count;
} text_batch;

text_batch texts_of(worker *w, const json *request, error *err);
void print_answer(const worker *w);

job attack_rows, perturb_texts, write_untrained, train_whole;
/* It stays inside one call of buckler_train, and answers each later request with an epoch. */
job train_by_epoch;
