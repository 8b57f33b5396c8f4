/* The guard file: a threshold, and everything that it is valid for, as JSON. */
#pragma once

#include "base/array.h"

enum { GUARD_FORMAT = 1 }; /* written into each file; a later one is refused */

typedef struct {
    char name[4096]; /* a hub name or a folder */
    char fingerprint[72];
} guard_model;

typedef struct {
    char buckler_version[32];
    char detector[32];
    size_t fills;                        /* per word: the paper's k. 0 without a masked LM */
    double mask_rate;                    /* its r */
    size_t seed;                         /* which chooses the words at a lower rate than 1 */
    char precision[8], mlm_precision[8]; /* of the probes and the fills, as in "fp32" */
    guard_model victim, mlm;
    char fixed[8]; /* of sentence pairs, the side that was held: "first" or "second"; or empty */
    double threshold;
    double asked_fpr, measured_fpr;
    size_t texts; /* the clean texts that the threshold was chosen on */

    buffer notes;   /* what the method learned from the training set */
    buffer learned; /* the floats of its classifier of features */
} guard_file;

/* Replaces `path` atomically. Its numbers read back exactly. */
bool guard_save(const guard_file *guard, const char *path, error *err);

/* Fails with ERROR_FORMAT on damage, and with ERROR_UNSUPPORTED on a later format. Whether the
 * guard suits the models at hand is for the caller to check. Free it even after a failure. */
bool guard_load(const char *path, guard_file *guard, error *err);
bool guard_parse(str text, const char *path, guard_file *guard, error *err); /* into a zeroed one */
void guard_free(guard_file *guard);
