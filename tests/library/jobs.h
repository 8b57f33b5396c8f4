/* One job for each kind of call, on handles that they all share. */
#pragma once

#include "buckler.h"

typedef struct {
    const char *victim_folder, *scratch;
    buckler_options options;
    buckler_tokenizer *tokenizer;
    buckler_victim *victim;
    buckler_mlm *mlm;
    buckler_embedder *embedder;
    buckler_cache *cache;
    buckler_detector *fast, *mlmd, *gradmask;
    buckler_attacker *attacker;
} handles;

/* Close them even on failure. */
bool handles_open(handles *h, const char *victim, const char *mlm, buckler_error *err);
void handles_close(handles *h);

typedef struct {
    const handles *with;
    buckler_progress progress;
    int worker;      /* names the files that it writes */
    uint64_t digest; /* of all its results */
    buckler_error err;
} attempt;

typedef struct {
    const char *name;
    buckler_status (*run)(attempt *a);
    bool takes_progress;
} job;

enum { JOB_COUNT = 13 };
extern const job jobs[JOB_COUNT];
