/* Writing the steps for a victim. The study of the fast detector takes the same steps, and then
 * takes them again with its guard. */
#pragma once

#include "cli/reproduce/mlmd.h"
#include "cli/reproduce/sample.h"

typedef struct {
    const char *test_file;
    text_sample all, some, test; /* `some` of the training rows, for an encoder */
    size_t pairs, most_words;
} material;

/* A subject while its steps are written. */
typedef struct {
    study *study;
    subject *who;
    const material *texts;
    const char *name; /* as in "sst2-lstm" */
    const step *trained;
    const char *published; /* the victim, if it is not trained here */
    const text_sample *learned;
    const step *guard; /* if set, the one detector that is evaluated */
} draft;

/* The others need the first. */
typedef void stage(draft *d);
stage plan_main, plan_real_logs, plan_harder_attacks;

/* Each stage in turn, for the profile's victims among those, as in "bert|lstm". */
bool plan_stages(study *s, const char *victims, stage *const *stages, size_t count, error *err);

/* For TextAttack's own logs on this data set, against that victim. nullptr without --logs. */
const char *real_logs_pattern(const draft *d, const char *victim);

void begin_on_victim(const draft *d, const char *verb);

/* With two attacks that go on to a confidence of 0.9. */
void plan_confident(draft *d, const char *detectors);
void plan_adaptive(draft *d, eval_id id, const char *recipe);

/* For each of those texts, in the plan's seconds. */
double fast_cost(const draft *d, const text_sample *texts);
