/* The calls that are timed, both for the report and against the peers. */
#pragma once

#include "api/status.h"
#include "models/victim.h"

/* The classifier itself, below the victim's cache. The caller closes it. */
bool classifier_open(const char *name, const buckler_options *options, classifier *out, error *err);

/* A detector and the models that it needs. */
typedef struct {
    buckler_victim *victim;
    buckler_mlm *mlm;
    buckler_detector *detector;
} pipeline;

/* Of a guard, or of MLMD if that is nullptr. The caller closes a zeroed *p, even on failure. */
bool pipeline_open(const char *victim_name, const char *mlm_name, const char *guard,
                   const buckler_options *options, pipeline *p, error *err);
void pipeline_close(pipeline *p);

bool pipeline_score(pipeline *p, str text, double *score, error *err);
