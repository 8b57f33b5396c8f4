/* What the worker's jobs share. Requests come from the contest, and are trusted. */
#pragma once

#include "bench/subjects.h"
#include "io/json.h"

typedef struct {
    buckler_options options;
    const char *model;
    classifier classifier;
    pipeline pipeline;
    buckler_tokenizer *tokenizer;
    buckler_embedder *embedder;
    buckler_attacker *attacker;

    /* Of the request at hand. */
    arena memory;
    ARRAY(double) output;
    double seconds;
} worker;

typedef bool job(worker *w, const json *request, error *err);

/* In w->memory, or nullptr. */
buckler_text *texts_of(worker *w, const json *list, error *err);
void print_answer(const worker *w);

job attack_rows, perturb_texts, write_untrained;
/* It stays inside one call of buckler_train, and answers each later request with an epoch. */
job train_by_epoch;
