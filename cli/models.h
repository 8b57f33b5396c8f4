/* Opening the models that a command line names, and downloading those that are not cached. */
#pragma once

#include "api/status.h"
#include "cli/options.h"
#include "cli/page.h"

/* What a command has opened so far. A zeroed one holds nothing. */
typedef struct {
    buckler_tokenizer *tokenizer;
    buckler_victim *victim;
    buckler_mlm *mlm;
    buckler_embedder *embedder;
    buckler_cache *cache;
    buckler_detector *detector;
} models;

typedef enum { MODEL_TOKENIZER, MODEL_VICTIM, MODEL_MLM, MODEL_EMBEDDER } model_role;

/* --threads, --isa, --precision and --label. */
buckler_options runtime_options(const options *o);

/* A detector as the flags describe it. */
typedef struct {
    buckler_detector_options options;
    const buckler_method *method;
} detector_choice;

/* With a nullptr `method`, it is the guard's or the default. */
bool read_detector_choice(const options *o, const char *method, detector_choice *out, error *err);

bool download_model(const char *name, bool with_weights, error *err);

/* The same, saying why, after BUCKLER_ERROR_NOT_CACHED. */
bool download_uncached(const char *name, bool with_weights, error *err);

bool open_model(models *m, model_role role, const char *name, const buckler_options *runtime,
                error *err);

/* The classifier that the flag names, which may be behind an address. */
bool open_victim(models *m, const options *o, const flag *f, const buckler_options *runtime,
                 error *err);

/* Fails if --victim is a model of tables. Opens nothing. */
bool require_text_victim(const options *o, error *err);

/* --victim and, for a method that needs it, --mlm: those that are not open yet. */
bool open_models_for(models *m, const options *o, const buckler_method *method,
                     buckler_options runtime, error *err);

/* --cache, or else a temporary one. */
bool open_cache(models *m, const options *o, error *err);

/* Opens a detector on them, in place of any earlier one. */
bool choose_detector(models *m, buckler_detector_options choice, error *err);

/* --detector, with its models. */
bool open_detector(models *m, const options *o, error *err);

/* The same, with a note if it can give no verdicts. */
bool open_guard(models *m, const options *o, error *err);

void models_close(models *m);

void put_hash(page *p, const char *key, uint64_t hash);

/* The member "run", which says what made a result: version, options, seed and fingerprints. */
void put_run(page *p, const options *o, const models *m);
